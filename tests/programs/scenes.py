"""Usage: scenes.py SCENE SECONDS. Keeps a CPU busy in one way, in any Python from 3.8."""

import asyncio
import ctypes
import json
import mmap
import os
import sys
import threading
import time
import traceback
import zlib

END = time.monotonic() + float(sys.argv[2])
CPU_END = time.process_time() + float(sys.argv[2])


def running():
    """On a busy machine it goes on until it has had that much CPU time."""
    return time.monotonic() < END or time.process_time() < CPU_END


def spin(rounds):
    total = 0
    for i in range(rounds):
        total += i * i % 7
    return total


def spin_to_end():
    while running():
        spin(5000)


def sixty(tenth):
    spin(6 * tenth)


def thirty(tenth):
    spin(3 * tenth)


def ten(tenth):
    spin(tenth)


def split():
    print("running", flush=True)
    while running():
        # Rounds of one length can fall in step with the sampling period.
        tenth = 500 + time.monotonic_ns() * 7919 // 256 % 1000
        sixty(tenth)
        thirty(tenth)
        ten(tenth)


def tell_and_spin():
    frames = traceback.extract_stack()[:-1]
    print(json.dumps([[frame.name, frame.filename, frame.lineno] for frame in frames]))
    spin_to_end()


class Größe:
    @property
    def 測定(self):
        return list(
            map(
                lambda _: tell_and_spin(),
                [1],
            )
        )


def produce():
    yield Größe().測定


def delegate():
    yield from produce()


async def awaited():
    for _ in delegate():
        pass


def lines():
    try:
        awaited().send(None)
    except StopIteration:
        pass


def compare(a, b):
    spin(500)
    return 0


def key(_):
    numbers = (ctypes.c_int * 50)()
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    while running():
        ctypes.CDLL(None).qsort(numbers, 50, 4, callback)


def through_c():
    sorted([1], key=key)


def recurse(depth):
    if depth > 1:
        recurse(depth - 1)
    else:
        spin_to_end()


def deep():
    print("running", flush=True)
    recurse(900)


def too_deep():
    sys.setrecursionlimit(5000)
    recurse(3000)


def compress():
    data = os.urandom(1 << 18)
    while running():
        zlib.compress(data)


def left():
    spin_to_end()


def right():
    spin_to_end()


def threads():
    """Each thread has the name of its function. zlib lets go of the GIL."""

    def run(function):
        ctypes.CDLL(None).prctl(15, function.__name__.encode())
        function()

    for function in (compress, left, right, right):
        threading.Thread(target=run, args=[function]).start()


def in_child():
    spin_to_end()


def raw_fork():
    """Python does not hear of this fork, so its thread state keeps the parent's thread id."""
    if ctypes.PyDLL(None).fork() == 0:
        in_child()
        os._exit(0)
    os.wait()


def churn():
    """Functions that differ only in name and file come and go. Each calls the witness of its own
    number, from the line that the number gives."""
    space = {"spin": spin}
    for n in range(100):
        exec(f"def witness{n}():\n spin(60)", space)
    n = 0
    while running():
        n += 1
        text = "\n" * (n % 7) + f"def made{n}():\n witness{n % 100}()\nmade{n}()\ndel made{n}"
        exec(compile(text, f"file{n}.py", "exec"), space)


def a_inner(_):
    pass


def b_inner(_):
    pass


def a_outer():
    list(map(a_inner, range(3)))


def b_outer():
    list(map(b_inner, range(3)))


def alternate():
    while running():
        for _ in range(100):
            a_outer()
            b_outer()


def tracer(frame, event, argument):
    spin(100)
    return tracer


def traced_key(n):
    return n


def traced():
    sys.settrace(tracer)
    while running():
        sorted(range(50), key=traced_key)


def mapped():
    while running():
        sum(map(traced_key, range(1000, 100000)))


async def task():
    while running():
        spin(5000)
        await asyncio.sleep(0)


async def gatherer():
    await asyncio.gather(task(), task())


def gather():
    asyncio.run(gatherer())


def catcher():
    try:
        yield
    except KeyError:
        spin_to_end()
    yield


def middle():
    yield from catcher()


def outer():
    yield from middle()


def throw():
    generator = outer()
    next(generator)
    generator.throw(KeyError())


def in_greenlet():
    spin_to_end()


def greenlets():
    import greenlet

    sorted([1], key=lambda _: greenlet.greenlet(in_greenlet).switch())


def subinterpreter():
    try:
        import _interpreters as interpreters
    except ImportError:
        import _xxsubinterpreters as interpreters
    end = time.process_time() + float(sys.argv[2])
    text = f"import time\ndef inside():\n while time.process_time() < {end}: pass\ninside()"
    other = interpreters.create()
    interpreters.run_string(other, text)
    interpreters.destroy(other)


def absent_name():
    """An outer function's name reaches over pages that are then taken out of memory."""
    space = {"spin_to_end": spin_to_end}
    name = "hidden" + "x" * 3 * mmap.PAGESIZE
    exec(f"def {name}():\n spin_to_end()", space)
    function = space[name]
    text = getattr(function.__code__, "co_qualname", function.__code__.co_name)
    page = ctypes.c_void_p((id(text) + 64 + mmap.PAGESIZE - 1) & -mmap.PAGESIZE)
    ctypes.CDLL(None).mprotect(page, mmap.PAGESIZE, 0)
    function()
    os._exit(0)


globals()[sys.argv[1]]()
