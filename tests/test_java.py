"""The methods of a JVM that was given no flag. `--long` adds the JDKs that Debian lacks."""

import json
import os
import re
import shutil
import subprocess
import zipfile

import conda_forge
import interpreters
import pytest
from harness import PROGRAMS, build, in_container, need, record, run, tacho, warnings_of
from interpreters import (
    MAX_CUT_IN_GENERATED,
    assert_whole,
    attach,
    fraction,
    legible,
    names,
    under,
    versions,
)
from service import Site

JDKS = ["8", "11", "21", "25"]
TIERS = {
    "interpreted": ["-Xint"],
    "c1": ["-XX:TieredStopAtLevel=3"],
    "c2": ["-XX:-TieredCompilation"],
}
LEAVES_APART = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Scenes::spin"]
FAST = ["-F", "5003"]
FASTER = ["-F", "9001"]

# No class is unloaded, but the old methods of one make room for those of another.
AGENT = """import java.lang.instrument.*;
class Early { %s }
class Later { %s }
public class Agent {
  static Instrumentation jvm;
  public static void premain(String arguments, Instrumentation given) { jvm = given; }
  static void runLater() { Later.all(); }
  public static void main(String[] arguments) throws Exception {
    for (int round = 0; round < 2; round++) {
      Early.all();
      Thread.sleep(round * 600);
      jvm.redefineClasses(new ClassDefinition(Early.class, Scenes.read("Early")));
    }
    System.gc();
    System.gc();
    Thread.sleep(100);
    runLater();
    runLater();
    Thread.sleep(600);
  }
}"""


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    need("javac")
    folder = tmp_path_factory.mktemp("classes")
    options = ["-J-XX:TieredStopAtLevel=1", "-encoding", "UTF-8", "--release", "8"]
    run("javac", *options, "-d", folder, PROGRAMS / "Scenes.java")
    return folder


def find_jdk(version):
    if version == "debian":
        need("java")
        return os.path.dirname(os.path.dirname(os.path.realpath(shutil.which("java"))))
    prefix = conda_forge.install(f"openjdk={version}")
    return prefix if version == "8" else prefix / "lib" / "jvm"


@pytest.fixture(params=versions(*JDKS))
def java(request, classes):
    return [f"{find_jdk(request.param)}/bin/java", "-cp", classes]


def play(folder, java, scene, seconds=0.5, **options):
    with open(folder / "output", "w") as output:
        streams = {"capture_output": False, "stdout": output, "stderr": subprocess.PIPE}
        return record(folder, *java, "Scenes", scene, seconds, **streams, **options)


def samples(capture):
    """How many samples the JVM's end leaves unread depends on the machine's load."""
    return [sample for sample in interpreters.samples(capture) if sample.end != "no-code"]


def own_names(sample):
    """Those of the scene and its callees, without their class."""
    found = [name.removeprefix("Scenes.") for name in names(sample) if name.startswith("Scenes")]
    return found[1:]


def in_java(capture):
    """The samples of the scene's thread that have a method."""
    return [
        sample for sample in samples(capture) if sample.comm in ("java", "main") and names(sample)
    ]


def assert_split(capture):
    """In 7,000 samples, 3 points are five standard deviations. Compiled loops add up to 2."""
    work = under(samples(capture), "Scenes.spin", at_least=1500)
    assert_whole(work)
    for method, share in (("sixty", 0.6), ("thirty", 0.3), ("ten", 0.1)):
        measured = fraction(work, lambda sample: own_names(sample) == ["split", method, "spin"])
        assert measured == pytest.approx(share, abs=0.05)


@pytest.mark.once
@pytest.mark.parametrize("tier", TIERS)
def test_a_known_split(java, tier, tmp_path):
    capture = play(tmp_path, java + TIERS[tier] + LEAVES_APART, "split", 1.2, flags=FASTER)
    assert_split(capture)
    assert "jit-java" not in warnings_of(capture)


def test_attaching(java, sampler, tmp_path, spawn):
    command = [*java, *LEAVES_APART, "Scenes", "split", 600]
    assert_split(attach(tmp_path, spawn, command, "--sampler", sampler, *FASTER))


@pytest.mark.parametrize("flags", [["-Xint"], ["-Xbatch"]], ids=["interpreted", "deoptimised"])
def test_lines_are_those_of_the_stack_trace(java, flags, tmp_path):
    capture = play(
        tmp_path, java + flags + ["-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8"], "lines", 1
    )
    told = (tmp_path / "output").read_text().splitlines()[1:]
    expected = [line for line in reversed(told) if line.startswith("Scenes")]
    for sample in legible(under(samples(capture), "Scenes.spinToEnd"), MAX_CUT_IN_GENERATED):
        own = [f for f in sample.frames if f.source == "Scenes.java"]
        assert [f"{frame.function} {frame.line}" for frame in own[: len(expected)]] == expected
        assert "Scenes$Inner$$Lambda.run" in names(sample)


def test_an_inlined_method_is_shown_only_where_the_jvm_proves_it(java, tmp_path):
    def leaves(*flags):
        found = under(samples(play(tmp_path, [*java, *flags], "inlined", 0.6)), "Scenes.inlined")
        assert_whole(found)
        found = [sample for sample in found if sample.is_whole]
        return [own_names(sample) for sample in found if "running" not in own_names(sample)]

    chain = ["inlined", "outer", "inner", "spin"]
    assert all(leaf == chain[: len(leaf)] for leaf in leaves("-Xbatch"))
    advice = warnings_of(tmp_path / "capture.tacho")["java-inlined"]
    told = leaves("-Xbatch", *re.findall(r"-XX:\S+", advice))
    assert "java-inlined" not in warnings_of(tmp_path / "capture.tacho")
    assert fraction(told, lambda leaf: leaf == chain) > 0.9


@pytest.mark.parametrize(
    "flags", ["-Xint", "-XX:-Inline", "-XX:CompileCommand=exclude,Scenes::odd"]
)
def test_tiny_methods_make_no_impossible_stack(java, flags, tmp_path):
    found = in_java(play(tmp_path, [*java, flags], "tiny", 0.4, flags=FAST))
    assert_whole(found)
    chain = ["tiny", *["even", "odd"] * 4, "even"]
    for sample in under(found, "Scenes.even"):
        assert not sample.is_whole or own_names(sample) == chain[: len(own_names(sample))]


@pytest.mark.parametrize("scene", ["stubs", "exceptions", "streams"])
def test_stubs_keep_their_callers(java, scene, tmp_path):
    found = in_java(play(tmp_path, java, scene, 0.7, flags=FAST))
    assert_whole(found, 0.98)
    last = [sample for sample in found[len(found) // 2 : -100] if sample.is_whole]
    assert fraction(last, lambda sample: f"Scenes.{scene}" in names(sample)) > 0.97
    assert not [
        name for sample in found for name in names(sample) if re.search(r"Lambda\W+\d", name)
    ]


@pytest.mark.parametrize("place", ["plain", "container", "wide references"])
def test_threads_have_their_whole_names(java, place, tmp_path):
    command = [*java, "-XX:-UseCompressedOops"] if place == "wide references" else java
    command = in_container(*command, has_own_tmp=False) if place == "container" else command
    found = samples(play(tmp_path, command, "threads", 1.6))
    for number, method in enumerate(["Scenes.spinToEnd", "Scenes.streams"]):
        seen = {sample.comm for sample in under(found, method)} - {"a long name of ", "java"}
        assert seen == {f"a long name of a thread, größe € {number} token=***"}


def test_a_thread_that_renames_itself_keeps_the_kernels_name(classes, tmp_path):
    capture = play(tmp_path, [f"{find_jdk('debian')}/bin/java", "-cp", classes], "renames")
    assert {sample.comm for sample in under(samples(capture), "Scenes.spin")} == {"a name that cha"}


def test_the_collector_and_the_compiler_stand_apart(java, tmp_path):
    capture = play(tmp_path, [*java, "-Xmx8m"], "streams", 0.7)
    rows = json.loads(tacho("report", "--json", "--limit", 0, capture).stdout)["functions"]
    assert {"[compiler]", "[garbage collector]"} <= {row["name"] for row in rows}


def test_recursion_is_whole(java, tmp_path):
    found = under(samples(play(tmp_path, java, "deep", 0.3)), "Scenes.spin")
    for sample in legible(found, MAX_CUT_IN_GENERATED):
        assert own_names(sample) == ["deep", *["recurse"] * 900, "spinToEnd", "spin"]
        assert sample.is_whole


def test_calls_to_c_and_back_are_in_order(java, tmp_path):
    include = f"{find_jdk('debian')}/include"
    flags = ["-shared", "-fPIC", f"-I{include}", f"-I{include}/linux"]
    library = build(tmp_path / "jni.so", "jni.c", *flags)
    capture = play(tmp_path, [*java, f"-Dlibrary={library}"], "jni")
    found = under(samples(capture), "Scenes.spin")
    expected = ["Scenes.main", "Scenes.jni", "Scenes.inC", "Java_Scenes_inC", "Scenes.spin"]
    assert_whole(found)
    for sample in filter(lambda sample: sample.is_whole, found):
        assert [f.function for f in sample.frames if "Scenes" in f.function] == expected


@pytest.mark.long
@pytest.mark.parametrize("version", ["21", "25"])
def test_a_virtual_thread_that_has_waited_is_whole_or_marked(version, classes, tmp_path):
    capture = play(tmp_path, [f"{find_jdk(version)}/bin/java", "-cp", classes], "virtual")
    for sample in under(samples(capture), "Scenes.spinToEnd"):
        assert not sample.is_whole or names(sample).count("Scenes.pauseDeepDown") == 201


def count_churned(found):
    """Checks the samples of the scene `churn`, and counts those that have a copy's name."""
    count = 0
    for sample in found:
        text = " ".join(names(sample))
        if pair := re.search(r"Scenes\.run(\w+) Scenes\$(\w+)\.run", text):
            assert pair[1] == pair[2]
            count += 1
    return count


def test_no_name_is_wrong_while_classes_come_and_go(java, tmp_path):
    flags = ["-XX:ReservedCodeCacheSize=3m", "-XX:+UseSerialGC", "-Xmx16m", "-Xbatch"]
    found = samples(play(tmp_path, java + flags, "churn", 1, flags=FAST))
    count_churned(found)
    assert len([sample for sample in found if len(names(sample)) > 3]) > 300


def test_a_method_does_not_get_the_name_of_the_one_whose_place_it_took(java, tmp_path):
    found = samples(play(tmp_path, [*java, "-Xint"], "replace"))
    assert count_churned(under(found, "Scenes.runLater")) > 20


def test_nor_does_it_where_a_class_was_redefined(java, tmp_path):
    methods = "".join(f"static void m{n}() {{ Scenes.spin(200000); }}" for n in range(30))
    body = f"{methods} static void all() {{ {''.join(f'm{n}();' for n in range(30))} }}"
    (tmp_path / "Agent.java").write_text(AGENT % (body, body))
    options = ["-J-XX:TieredStopAtLevel=1", "--release", "8", "-cp", java[-1]]
    run("javac", *options, "-d", tmp_path, tmp_path / "Agent.java")
    with zipfile.ZipFile(tmp_path / "agent.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Premain-Class: Agent\nCan-Redefine-Classes: true\n")
    flags = ["-Xint", f"-javaagent:{tmp_path}/agent.jar", "-cp", f"{java[-1]}:{tmp_path}"]
    found = under(samples(record(tmp_path, java[0], *flags, "Agent")), "Agent.runLater")
    assert {name.split(".")[0] for sample in found for name in names(sample)} & {
        "Early",
        "Later",
    } == {"Later"}


@pytest.mark.long
def test_no_name_is_wrong_in_100000_samples_or_in_the_history(java, tmp_path):
    flags = ["-XX:ReservedCodeCacheSize=3m", "-Xmx16m"]
    with Site() as site:
        site.make_cgroup()
        site.start("Frequency=1000\n")
        assert site.work(*java, *flags, "Scenes", "churn", 4).wait() == 0
        found = samples(site.connect().query(site.folder / "history.tacho"))
    count_churned(found)
    assert len(found) > 1000
    count = 0
    while count < 100_000:
        found = samples(play(tmp_path, java + flags, "churn", 5, flags=["-F", "15000"]))
        count_churned(found)
        count += len(found)


def test_a_stripped_jvm(classes, tmp_path):
    jdk = find_jdk("debian")
    run("cp", "-rs", jdk, tmp_path / "jdk")
    for file in ("bin/java", "lib/libjli.so", "lib/server/libjvm.so"):
        (tmp_path / "jdk" / file).unlink()
        run("strip", "-o", tmp_path / "jdk" / file, f"{jdk}/{file}")
    command = [tmp_path / "jdk/bin/java", "-cp", classes, *LEAVES_APART]
    found = in_java(play(tmp_path, command, "split", 1))
    assert_whole(found, 0.95)
    assert fraction(found, lambda sample: own_names(sample) == ["split", "sixty", "spin"]) > 0.3


def test_an_unknown_version_gets_native_stacks_and_a_note(classes, tmp_path, spawn):
    jdk = find_jdk("debian")
    apart = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Scenes::*"]
    flags = [*apart, "-XX:CompileCommand=exclude,Scenes::split", "-Xbatch"]
    command = [f"{jdk}/bin/java", "-cp", classes, *flags, "Scenes", "split", 60]
    process = spawn(*command, stdout=subprocess.PIPE)
    process.stdout.readline()
    symbols = run("nm", f"{jdk}/lib/server/libjvm.so").stdout
    version = re.search(r"^(\w+) . _ZN19Abstract_VM_Version17_vm_major_versionE$", symbols, re.M)
    with open(f"/proc/{process.pid}/maps") as maps, open(
        f"/proc/{process.pid}/mem", "r+b"
    ) as memory:
        start = next(line for line in maps if line.endswith("libjvm.so\n")).split("-")[0]
        os.pwrite(memory.fileno(), bytes([99]), int(start, 16) + int(version[1], 16))
    tacho("record", *FAST, "-p", process.pid, "-d", "0.5s", cwd=tmp_path)
    assert "Java 8 to 25" in warnings_of(tmp_path / "capture.tacho")["jit-java"]
    found = samples(tmp_path / "capture.tacho")
    assert not [sample for sample in found if names(sample)]

    # The call stub, `split`, one of its callees and `spin`. A frame pointer would skip `split`.
    depths = [
        [frame.function for frame in reversed(sample.frames)].index("JavaCalls::call_helper")
        for sample in found
        if any(frame.function == "Reflection::invoke_method" for frame in sample.frames)
    ]
    assert depths.count(3) < len(found) / 10


def test_the_readers_know_a_method(classes, tmp_path):
    capture = play(tmp_path, [f"{find_jdk('debian')}/bin/java", "-Xint", "-cp", classes], "split")
    rows = json.loads(tacho("report", "--json", capture).stdout)["functions"]
    assert [rows[0][key] for key in ("name", "library", "language")] == [
        "Scenes.spin",
        "Scenes.java",
        "java",
    ]
    text = tacho("annotate", "Scenes.spin", capture, "--source-dir", PROGRAMS).stdout
    assert re.search(r"static void spin\(.*\n.*\n +\d\d\.\d%.* for \(int i", text)
