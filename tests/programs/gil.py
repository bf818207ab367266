"""Two threads fight for the GIL, beside a pool's worker that has nothing to do."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor


def count():
    while time.thread_time() < 0.4:
        pass


with ThreadPoolExecutor(1) as pool:
    pool.submit(int).result()
    threads = [threading.Thread(target=count) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
