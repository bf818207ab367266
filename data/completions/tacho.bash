# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Completes tacho and tachod. Verbs and options come from --help, so they match the installed version.

# _tacho_values VERB OPTION PLACEHOLDER: prints the choices for an option's value.
_tacho_values() {
  case "$1 $2" in
  "export --format") echo capture firefox folded html pprof speedscope svg syscap ;;
  "diff --format") echo folded html json svg text ;;
  "history --by") echo cgroup comm command container host pod unit user ;;
  "report --by") echo cgroup comm command container host library line pod process state thread tree unit user ;;
  *" --by") echo cgroup comm command container host library pod process state thread tree unit user ;;
  *" --state") echo child cpu disk lock network other pipe poll running sleep stopped throttled ;;
  "record --event" | "top --event")
    echo branch-misses cache-misses context-switches cpu-clock cycles instructions page-faults
    ;;
  *" --unit") systemctl list-units --plain --no-legend -t service,scope,slice 2>/dev/null | cut -d' ' -f1 ;;
  "record --pid" | "top --pid") (cd /proc && echo [0-9]* && grep -hx '[[:alnum:]_.-]*' [0-9]*/comm 2>/dev/null | sort -u) ;;
  *" --uid") compgen -u ;;
  *" --pid") (cd /proc && echo [0-9]*) ;;
  *since | *until) echo -1h -5min now today yesterday ;;
  *) [[ $3 != *'|'* ]] || echo "${3//|/ }" ;;
  esac
}

_tacho_offer() {
  mapfile -t COMPREPLY < <(compgen "$@")
  [[ $1 == -W ]] || compopt -o filenames 2>/dev/null
}

_tacho() {
  local current=$2 previous=$3 verb='' help line options='' i
  local option_line='^ +(-[a-zA-Z])?(, )?(--[a-z-]+)(=([^ ]+))?  *[A-Za-z]'
  COMPREPLY=()

  # Bash splits --format=svg into three words.
  if [[ ${COMP_WORDS[COMP_CWORD]} == = ]]; then
    current=''
  elif [[ $previous == = ]]; then
    previous=${COMP_WORDS[COMP_CWORD - 2]}
  fi

  for ((i = 1; i < COMP_CWORD; i++)); do
    if [[ $verb == record && ${COMP_WORDS[i]} == -- ]]; then
      if declare -F _command_offset >/dev/null; then
        _command_offset $((i + 1))
      elif ((COMP_CWORD == i + 1)); then
        _tacho_offer -c -- "$current"
      else
        _tacho_offer -f -- "$current"
      fi
      return
    fi
    [[ -n $verb || $1 == *tachod || ${COMP_WORDS[i]} == -* ]] || verb=${COMP_WORDS[i]}
  done

  help=$("${1/#\~/$HOME}" ${verb:+"$verb"} --help 2>/dev/null)
  while IFS= read -r line; do
    [[ $line =~ $option_line ]] || continue
    local short=${BASH_REMATCH[1]} long=${BASH_REMATCH[3]} value=${BASH_REMATCH[5]}
    options+=" $long"
    [[ -n $value && ($previous == "$long" || $previous == "$short") ]] || continue
    case $value in
    DIR) _tacho_offer -d -- "$current" ;;
    FILE | CAPTURE | PATH) _tacho_offer -f -- "$current" ;;
    *) _tacho_offer -W "$(_tacho_values "$verb" "$long" "$value")" -- "$current" ;;
    esac
    return
  done <<<"$help"

  if [[ $current == -* || $1 == *tachod || $verb =~ ^(record|top|status|doctor)$ ]]; then
    _tacho_offer -W "$options" -- "$current"
  elif [[ -z $verb ]]; then
    _tacho_offer -W "$(sed -n '/^Verbs:/,/^$/s/^  \([a-z]*\) .*/\1/p' <<<"$help")" -- "$current"
  else
    _tacho_offer -f -- "$current"
  fi
}

complete -F _tacho tacho tachod
