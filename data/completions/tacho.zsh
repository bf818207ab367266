#compdef tacho tachod
# SPDX-License-Identifier: GPL-2.0-or-later
# Verbs and options come from --help, so they match the installed version.

local program=${~words[1]} verb help line action text
local -a specs verbs match mbegin mend

if [[ $service == tacho ]]; then
  local at=${words[(in:2:)^-*]}
  if (( at < CURRENT )); then
    verb=$words[at]
    shift $(( at - 1 )) words
    (( CURRENT -= at - 1 ))
  fi
fi

if [[ $verb == record ]] && (( ${words[(i)--]} < CURRENT )); then
  (( CURRENT -= ${words[(i)--]} ))
  shift ${words[(i)--]} words
  _normal
  return
fi

help=$($program $verb --help 2>/dev/null)
for line in ${(f)help}; do
  [[ $line =~ '^ +(-[a-zA-Z])?(, )?(--[a-z-]+)(=([^ ]+))? +([A-Za-z].*)' ]] || continue
  local short=$match[1] long=$match[3] value=$match[5]
  text="[${match[6]//(#m)[\[\]:]/\\$MATCH}]"
  if [[ -z $value ]]; then
    specs+=(${short:+$short$text} $long$text)
    continue
  fi
  case "$verb $long $value" in
    ('export --format '*) action='(capture firefox folded html pprof speedscope svg syscap)' ;;
    ('diff --format '*) action='(folded html json svg text)' ;;
    ('history --by '*) action='(cgroup comm command container host pod unit user)' ;;
    ('report --by '*) action='(cgroup comm command container host library line pod process state thread tree unit user)' ;;
    (*' --by '*) action='(cgroup comm command container host library pod process state thread tree unit user)' ;;
    (*' --state '*)
      action='_sequence compadd - child cpu disk lock network other pipe poll running sleep stopped throttled' ;;
    ((record|top)' --event '*)
      action='(branch-misses cache-misses context-switches cpu-clock cycles instructions page-faults)' ;;
    (*' --unit '*)
      action='{compadd -- ${${(f)"$(systemctl list-units --plain --no-legend -t service,scope,slice 2>/dev/null)"}%% *}}' ;;
    ((record|top)' --pid '*) action='{_sequence _pids; _process_names -a}' ;;
    (*' --uid '*) action='_sequence _users' ;;
    (*' --pid '*) action='_sequence _pids' ;;
    (*' TIME') action='(-1h -5min now today yesterday)' ;;
    (*' DIR') action=_directories ;;
    (*' '(FILE|CAPTURE|PATH)) action=_files ;;
    (*'|'*) action="(${value//\|/ })" ;;
    (*) action=' ' ;;
  esac
  specs+=(${short:+"*$short+$text:$value:$action"} "*$long=$text:$value:$action")
done

case $service$verb in
  (tacho)
    verbs=(${(f)"$(sed -n '/^Verbs:/,/^$/s/^  \([a-z]*\)  */\1:/p' <<<$help)"})
    specs+=(':verb:{_describe verb verbs}') ;;
  (tachod|tacho(record|top|status|doctor)) ;;
  (*) specs+=('*:capture:_files') ;;
esac
_arguments $specs
