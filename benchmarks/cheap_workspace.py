"""An events workspace of generated clips and a cheap plug-in, where only the pipeline itself takes time."""

import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path

from momentgraph.pipeline.workspace import create_workspace
from support import cheap_plugin
from support.media import noise_clip
from support.workspace import write_params

SECONDS, ORIGINALS = 4, 27  # a multiple of len(SPLITS), so that the copies of one clip share a split
CLASSES = ("dog", "bell", "rain", "engine")
SPLITS = ("train",) * 6 + ("val", "test", "test")


class CheapWorkspace:
    def __init__(self, folder, clips, models, width=16):
        self.folder, self.cache, self.clips = folder / "work", folder / "cache", 0
        create_workspace(self.folder, params=None, videos=None)
        shutil.copy(cheap_plugin.__file__, self.folder / "cheap.py")
        dataset = {"videos": "../videos", "annotations": "../events.csv", "visual": "cheap", "audio": "cheap"}
        params = {
            "events": {"datasets": ["clips"], "models": list(models)},
            "grounding": {"datasets": [], "models": []},
            "seeds": [0],
            "datasets": {"clips": dataset},
            "extractors": {
                "cheap": {"base": "cheap:Cheap", "precision": "float32", "options": {"width": width}}
            },
            "models": models,
        }
        write_params(self.folder, params)
        self.originals = [noise_clip(folder / f"originals/{n}.mp4", SECONDS, n) for n in range(ORIGINALS)]
        (folder / "videos").mkdir()
        (folder / "events.csv").write_text("video,start,end,label,split\n")
        self.add(clips)

    def add(self, count):
        """Each copy ends in a box of its own that players skip, so no two have the same content."""
        with (self.folder.parent / "events.csv").open("a") as table:
            for number in range(self.clips, self.clips + count):
                content = self.originals[number % ORIGINALS].read_bytes() + struct.pack(
                    ">I4sI", 12, b"free", number
                )
                (self.folder.parent / f"videos/{number:06d}.mp4").write_bytes(content)
                label, split = CLASSES[number % len(CLASSES)], SPLITS[number % len(SPLITS)]
                table.write(f"{number:06d}.mp4,{number % 2},{SECONDS},{label},{split}\n")
        self.clips += count

    def start(self, *command):
        """In a process group of its own, with its messages on `stdout`."""
        environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "MOMENTGRAPH_CACHE": str(self.cache),
            "DVC_NO_ANALYTICS": "1",
            "PYTHONUNBUFFERED": "1",
        }
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.folder, env=environment, start_new_session=True, **pipes)
