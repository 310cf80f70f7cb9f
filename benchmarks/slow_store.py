"""A build over S3, behind a proxy that delays each request and fails one in a hundred."""

import asyncio
import logging
import multiprocessing
import os
import random
import shutil
import time

import aiohttp
import cv2
import numpy as np
import yarl
from aiohttp import web

from benchmarks.table import Row
from pipelines import build_dataset, jobs
from schemas import open_dataset, storage
from schemas.verification import find_faults
from tests.conftest import Seaweed, free_ports

SOURCES, DELAY, FAILURES = 20_000, 0.03, 0.01


def measure(work):
    store, (port,) = Seaweed(shutil.which("weed"), work), free_ports(1)
    os.environ.update(store.environment | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}"})
    slowed = multiprocessing.Event()
    proxy = multiprocessing.Process(target=_serve, args=(port, store.endpoint, slowed), daemon=True)
    proxy.start()
    store.start()
    try:
        pictures = (np.full((16, 16), (n % 256, n // 256) * 8, np.uint8) for n in range(SOURCES))
        storage.write_many(
            (f"s3://tests/in/{n % 7}/{n}.png", cv2.imencode(".png", picture)[1].tobytes())
            for n, picture in enumerate(pictures)
        )
        slowed.set()
        whole, in_jobs = _timed_build("s3://tests/in", "s3://tests/out")
        slowed.clear()
        dataset = open_dataset("s3://tests/out")
        assert not find_faults(dataset) and len(set(dataset.index["content_hash"].to_pylist())) == SOURCES
    finally:
        store.stop()
        proxy.kill()
    name = f"The driver's own time, for {SOURCES:,} tiny sources in a slow store"
    return [Row(name, whole - in_jobs, "s", "the whole build", whole, 0.1, None, True)]


def _timed_build(source, output):
    run, spent = jobs.run, []

    def timed_run(*arguments):
        start = time.perf_counter()
        run(*arguments)
        spent.append(time.perf_counter() - start)

    jobs.run, start = timed_run, time.perf_counter()
    try:
        build_dataset(source, output, cropped=True, quiet=True)
    finally:
        jobs.run = run
    return time.perf_counter() - start, sum(spent)


def _serve(port, upstream, slowed):
    chance, sessions = random.Random(0), []

    async def forward(request):
        body = await request.read()
        if slowed.is_set():
            await asyncio.sleep(DELAY)
            if chance.random() < FAILURES:
                return web.Response(status=503)
        sessions[:] = sessions or [aiohttp.ClientSession(auto_decompress=False)]
        url = yarl.URL(upstream + request.raw_path, encoded=True)
        headers = {name: value for name, value in request.headers.items() if name.lower() not in _PER_HOP}
        async with sessions[0].request(request.method, url, headers=headers, data=body or None) as answer:
            kept = {name: value for name, value in answer.headers.items() if name.lower() not in _PER_HOP}
            return web.Response(status=answer.status, headers=kept, body=await answer.read() or None)

    logging.getLogger("aiohttp.server").disabled = True  # The first requests come before the store is up.
    application = web.Application(client_max_size=1 << 30)
    application.router.add_route("*", "/{path:.*}", forward)
    web.run_app(application, host="127.0.0.1", port=port, print=None, access_log=None)


_PER_HOP = ("expect", "transfer-encoding", "connection")
