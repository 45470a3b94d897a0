"""What a user does on the labelling page, and what they see."""

import time
import zlib

from actrec_ros.io.tables.labels import read_labels


def open_page(page, url):
    page.goto(url)
    page.wait_for_selector("body[data-ready]")


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def save_labels(page, directory):
    press_keys(page, "Control+s")
    page.wait_for_selector("#status:has-text('saved in')")
    return read_labels(directory / "labels.csv")


def locate_time(page, time_s, lane, depth):
    """Return a pixel in a lane of a timeline that shows the whole recording."""
    seconds = float(page.inner_text("#clock").split()[2])
    box = page.evaluate("lane => lanes.children[lane].getBoundingClientRect()", lane)
    return box["x"] + box["width"] * time_s / seconds, box["y"] + box["height"] * depth


def click_lane(page, time_s, lane=0, depth=0.55):
    page.mouse.click(*locate_time(page, time_s, lane, depth))


def drag_in_lane(page, start_s, end_s, lane=0, depth=0.55):
    end = locate_time(page, end_s, lane, depth)
    page.mouse.move(*locate_time(page, start_s, lane, depth))
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()


def write_rows(directory, *rows):
    """Write rows of `action,start,end,person,subject` about the recording take.csv."""
    lines = ["recording,action,start,end,person,subject", *(f"take.csv,{row}" for row in rows)]
    (directory / "labels.csv").write_text("\n".join(lines) + "\n")


def wait_for_message(page, text):
    page.wait_for_selector(f"#problem:has-text('{text}')")


def list_interval_bars(page):
    """Return the position and the name of each interval on the timeline, from left to right."""
    bars = page.eval_on_selector_all(
        ".interval",
        "bars => bars.map(bar => [parseFloat(bar.style.left), bar.style.right, bar.title])",
    )
    return sorted(bars)


def hash_image(page):
    """Return a checksum of the image, once the page requests no further one."""
    page.evaluate(
        """async () => {
            for (let loaded; !image.naturalWidth || loaded !== image.src; ) {
                loaded = image.complete && image.src;
                await new Promise((go) => requestAnimationFrame(() => setTimeout(go, 60)));
            }
        }"""
    )
    return zlib.crc32(page.locator("#stage").screenshot())


def list_times(labels):
    return [edge for label in labels for edge in (label.start, label.end)]


def wait_for_draft(page, text, count=1):
    """Wait until the server's draft holds `text` at least `count` times."""
    deadline = time.monotonic() + 90
    while page.request.get(f"{page.url}draft").text().count(text) < count:
        assert time.monotonic() < deadline, f"the draft never held {text!r}"
        page.wait_for_timeout(20)
