from pathlib import Path

import av
import numpy as np
import psutil
import pytest

import playfield
from playfield.ui.video import video_writer
from tests.helpers import frames_of


@pytest.mark.parametrize("name", ["clip.mp4", "clip.GIF"])
def test_a_hundred_pong_steps_decode_to_moving_frames_at_the_games_speed(name):
    playfield.watch("random", "pong", video=name, game_settings={"max_steps": 100})
    frames = frames_of(name)
    assert (len(frames), frames[0].shape) == (101, (210, 160, 3))
    assert len({frame.tobytes() for frame in frames}) > 50
    assert frames[50][100, 5] == pytest.approx([144, 72, 17], abs=6)
    with av.open(name) as video:
        assert video.duration / av.time_base == pytest.approx(101 / 15, abs=0.1)


def test_odd_sides_are_padded():
    with video_writer(Path("odd.mp4"), 30) as add:
        add(np.zeros((161, 171, 3), np.uint8))
    assert frames_of("odd.mp4")[0].shape == (162, 172, 3)


def test_a_failed_video_leaves_the_earlier_one(tmp_path):
    Path("clip.mp4").write_text("earlier")
    with pytest.raises(playfield.PlayfieldError, match="draws no picture"):
        playfield.watch("random", "tests.probes:Counter", video="clip.mp4")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("name", ["clip.mp4", "clip.gif"])
@pytest.mark.slow
def test_memory_levels_off_over_many_clips_and_many_frames(name):
    image = np.zeros((200, 200, 3), np.uint8)

    def record(clips, frames):
        for _ in range(clips):
            with video_writer(Path(name), 30) as add:
                for _ in range(frames):
                    add(image)
                used = psutil.Process().memory_info().rss
        return used

    before = record(20, 3)
    assert max(record(200, 3), record(1, 600)) - before < 30e6


@pytest.mark.parametrize("name", ["pong-12:30.mp4", "pipe:1.gif"])
def test_a_fast_game_keeps_its_speed_in_a_file_of_any_name(name):
    with video_writer(Path(name), 100) as add:
        for shade in range(100):
            add(np.full((8, 8, 3), shade, np.uint8))
    with Path(name).open("rb") as file, av.open(file) as video:
        assert video.duration / av.time_base == pytest.approx(1, abs=0.05)
