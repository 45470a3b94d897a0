"""Runs every benchmark, or the named ones, each in a process of its own."""

import subprocess
import sys

BENCHMARKS = (
    *("skeleton_accuracy", "shipped_accuracy", "skeleton_speed"),
    *("sensor_faults", "people_states", "hand_signals", "attention", "position"),
    *("volume_accuracy", "real_cameras", "camera_speed", "rig_pose", "fusion"),
    *("video_accuracy", "video_tracking", "video_speed"),
    *("nodes", "bags", "teaching", "commands", "soak"),
)


def main() -> int:
    """Run the benchmarks, and return the number that failed."""
    failure_count = 0
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"\n## {name}\n", flush=True)
        failure_count += subprocess.call([sys.executable, "-m", f"benchmarks.{name}"]) != 0
    return failure_count


if __name__ == "__main__":
    sys.exit(main())
