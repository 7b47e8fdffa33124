import asyncio

import markscheme as ms


def test_a_listener_hears_only_the_work_that_was_begun_inside():
    everything, heard = [], {"a": [], "b": []}
    kernel = ms.Kernel(on_notice=everything.append)

    async def work(name, both_listen):
        with kernel.listening(heard[name].append):
            await both_listen.wait()
            await asyncio.to_thread(kernel.notify, name)
        kernel.notify("later")

    async def main():
        both_listen = asyncio.Barrier(2)
        await asyncio.gather(work("a", both_listen), work("b", both_listen))

    asyncio.run(main())
    assert heard == {"a": ["a"], "b": ["b"]}
    assert sorted(everything) == ["a", "b", "later", "later"]
