import gc
import time
from concurrent.futures import ThreadPoolExecutor

from local_coding_slm.languages.python import syntax_tree


def test_threads_may_parse_at_once():
    def let_another_thread_in(*_):
        time.sleep(0.0002)

    def parsed_at_depth(depth):
        return parsed_at_depth(depth - 1) if depth else len(syntax_tree("a = [f(1)]\n" * 400).body)

    thresholds = gc.get_threshold()
    gc.set_threshold(700)
    gc.callbacks.append(let_another_thread_in)
    try:
        assert list(ThreadPoolExecutor(4).map(parsed_at_depth, range(24))) == [400] * 24
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(let_another_thread_in)
