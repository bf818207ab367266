<?php
// Usage: scenes.php SCENE SECONDS. Keeps a CPU busy in one way, in any PHP from 7.4.

define('CPU_END', cpu_seconds() + $argv[2]);
$end = 0;

function cpu_seconds() {
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec']
        + ($usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) / 1e6;
}

// On a busy machine it goes on until it has had that much CPU time.
function running() {
    global $end;
    if (microtime(true) < $end) {
        return true;
    }
    $lacking = CPU_END - cpu_seconds();
    $end = microtime(true) + $lacking;
    return $lacking > 0.01;
}

function spin($rounds) {
    $total = 0;
    for ($i = 0; $i < $rounds; $i++) {
        $total += $i * $i % 7;
        $total ^= $i % 11 * $i;
        $total -= $i % 13 * $i;
    }
    return $total;
}

function spin_to_end() {
    while (running()) {
        spin(20000);
    }
}

function sixty($tenth) { return spin(6 * $tenth) + 1; }
function thirty($tenth) { return spin(3 * $tenth) + 1; }
function ten($tenth) { return spin($tenth) + 1; }

function split() {
    echo "running\n";
    while (running()) {
        // Rounds of one length can fall in step with the sampling period.
        $tenth = mt_rand(2500, 7500);
        sixty($tenth);
        thirty($tenth);
        ten($tenth);
    }
}

function tell_and_spin() {
    echo json_encode(debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS));
    spin_to_end();
}

class Größe {
    function __call($name, $arguments) {
        return array_map(
            function ($n) {
                tell_and_spin();
            },
            [1]
        );
    }

    static function produce() {
        yield (new Größe())->secret_name();
    }
}

function delegate() {
    yield from Größe::produce();
}

function delegate_twice() {
    yield from delegate();
}

function lines() {
    foreach (delegate_twice() as $value) {
    }
}

function compare($a, $b) {
    return spin(2000) * 0;
}

function through_c() {
    while (running()) {
        $numbers = range(1, 50);
        usort($numbers, 'compare');
    }
}

function recurse($depth) {
    if ($depth > 1) {
        recurse($depth - 1);
    } else {
        spin_to_end();
    }
    return $depth;
}

function deep() { recurse(900); }
function too_deep() { recurse(3000); }

function digest() {
    $text = str_repeat('x', 100000);
    while (running()) {
        md5($text);
    }
}

function pattern() {
    $text = str_repeat('ab', 20000);
    while (running()) {
        preg_match('/[ab]{3}\w[cd]/', $text);
    }
}

class Proxy {
    function __call($name, $arguments) { spin_to_end(); }
}

function values() {
    $secret = strrev('terces');
    $closure = Closure::fromCallable([new Proxy(), $secret]);
    include "data://text/plain,<?php /* $secret */ \$closure();";
}

function in_fibre() { spin_to_end(); }
function fibre() { (new Fiber('in_fibre'))->start(); }

// Functions that differ only in name come and go. Each calls the witness of its own number.
function churn() {
    for ($n = 0; $n < 100; $n++) {
        eval("function witness$n() { return spin(100); }");
    }
    for ($n = 0; running(); $n++) {
        eval(str_repeat("\n", $n % 100) . 'witness' . $n % 100 . '();');
    }
}

$argv[1]();
