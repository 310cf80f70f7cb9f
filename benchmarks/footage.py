"""Other sizes, rates and lengths of the real clips."""

import itertools

import av


def count_frames(paths):
    """By decoding every frame on one thread."""
    total = 0
    for path in paths:
        with av.open(str(path)) as video:
            video.streams.video[0].codec_context.thread_count = 1
            total += sum(1 for _ in video.decode(video=0))
    return total


def reencoded(clips, path, size, rate=30, **options):
    """The clips' frames in turn, as H.264 with x264's defaults unless `options` say otherwise."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate, options, width=size[0], height=size[1])
        for clip in clips:
            with av.open(str(clip)) as video:
                for frame in video.decode(video=0):
                    planes = frame.reformat(*size, "yuv420p", interpolation="BICUBIC").to_ndarray()
                    container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(stream.encode())
    return path


def looped(clip, path, seconds):
    """The clip's own packets, again and again."""
    with av.open(str(clip)) as original, av.open(str(path), "w") as copy:
        stream = copy.add_stream_from_template(original.streams.video[0])
        packets = [packet for packet in original.demux(video=0) if packet.size]
        length, unit = sum(packet.duration for packet in packets), packets[0].time_base
        for shift, packet in itertools.product(range(0, int(seconds / unit), length), packets):
            again = av.Packet(bytes(packet))
            again.pts, again.dts, again.duration = packet.pts + shift, packet.dts + shift, packet.duration
            again.time_base, again.stream, again.is_keyframe = unit, stream, packet.is_keyframe
            copy.mux(again)
    return path
