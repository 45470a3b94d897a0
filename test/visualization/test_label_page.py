"""`actrec label` as a user meets it: a real process, and real Chromium."""

import csv
import re
from itertools import islice

import pytest

from actrec_ros.io.tables.labels import read_labels
from actrec_ros.io.video.camera_directory import write_camera_directory
from actrec_ros.simulation.demo_scene import DemoScene
from test.io.messages import wire
from test.visualization.conftest import MARKUP, serve_labelling_page, write_visits
from test.visualization.label_page import (
    click_lane,
    drag_in_lane,
    hash_image,
    list_interval_bars,
    list_times,
    open_page,
    press_keys,
    save_labels,
    wait_for_message,
    write_rows,
)


def test_proposals_are_named_with_keys_and_other_rows_stay(
    page, start_page_command, kicks, tmp_path
):
    recording, truth = kicks
    (tmp_path / "labels.csv").write_text("recording,action,start,end,notes\nold.csv,bow,1,2,deep\n")
    open_page(page, start_page_command("label", recording))
    page.fill("#subject", "s1")
    press_keys(page, "Enter", "ArrowDown", "Enter")
    page.keyboard.type("Front  Kick")
    press_keys(page, "Enter", "2", "Shift+A", "Control+s")
    page.wait_for_selector("#status:has-text('saved in')")
    old, *new = csv.DictReader((tmp_path / "labels.csv").read_text().splitlines())
    assert (old["recording"], old["action"], old["notes"]) == ("old.csv", "bow", "deep")
    assert {(row["recording"], row["action"], row["subject"]) for row in new} == {
        ("take.csv", "front kick", "s1")
    }
    for kick in truth:
        middle = (kick.start + kick.end) / 2
        assert any(float(row["start"]) < middle < float(row["end"]) for row in new)
    page.reload()
    page.wait_for_selector("body[data-ready]")
    assert page.locator(".interval").count() == len(new)
    assert page.locator(".proposed").count() == 0


def test_mouse_draws_resizes_and_moves_and_each_is_undone(page, kicks, tmp_path):
    with serve_labelling_page(kicks[0]) as server:
        open_page(page, server.url)
        page.click("#discard")
        drag_in_lane(page, 3, 1)
        page.keyboard.type("bow\n")
        drag_in_lane(page, 2.98, 3.98)
        drag_in_lane(page, 2, 3)
        assert list_times(save_labels(page, tmp_path)) == pytest.approx([2, 5], abs=0.05)
        press_keys(page, "Control+z")
        assert list_times(save_labels(page, tmp_path)) == pytest.approx([1, 4], abs=0.05)
        press_keys(page, "Control+z", "Control+z", "Control+Shift+Z")
        assert list_times(save_labels(page, tmp_path)) == pytest.approx([1, 3], abs=0.05)


def test_keys_mark_split_join_and_delete(page, kicks, tmp_path):
    second = "Shift+ArrowRight"
    with serve_labelling_page(kicks[0]) as server:
        open_page(page, server.url)
        page.click("#discard")
        press_keys(page, second, "i", second, second, second, "o", "Enter")
        page.keyboard.type("bow\n")
        press_keys(page, "Shift+ArrowLeft", "s")
        assert list_times(save_labels(page, tmp_path)) == [1, 3, 3, 4]
        press_keys(page, "j")
        assert list_times(save_labels(page, tmp_path)) == [1, 4]
        press_keys(page, "Delete")
        assert save_labels(page, tmp_path) == []


def test_it_plays_and_the_figure_rotates(page, kicks):
    with serve_labelling_page(kicks[0]) as server:
        open_page(page, server.url)
        first = hash_image(page)
        press_keys(page, "Space")
        page.wait_for_function("() => parseFloat(clock.value) > 0.5")
        press_keys(page, "Space")
        later = hash_image(page)
        page.drag_and_drop("#stage", "#action", force=True)
        assert len({first, later, hash_image(page)}) == 3


def test_a_bags_people_have_lanes_and_a_model_names_proposals(page, start_page_command, tmp_path):
    scene = DemoScene()
    messages = [
        message
        for frame in scene.generate_skeleton_frames()
        for message in wire.serialize_azure(frame)
    ]
    open_page(
        page,
        start_page_command(
            "label", wire.write_bag(tmp_path / "bag", messages), "--model", "default"
        ),
    )
    assert page.locator(".lane b").all_inner_texts() == ["person 1", "person 2"]
    page.click("#accept")
    drag_in_lane(page, 0.1, 0.4, lane=1)
    page.keyboard.type("bow\n")
    found = {(label.person, label.action) for label in save_labels(page, tmp_path)}
    assert ("2", "bow") in found
    assert len(found & {(cue.person, cue.action) for cue in scene.script}) >= 5


@pytest.mark.parametrize("kind", ["directory", "bag"])
def test_a_camera_recording_shows_every_frame_and_any_view_whole(page, tmp_path, kind):
    scene = DemoScene()
    frames = islice(scene.generate_camera_frames(30), 45, 66)
    if kind == "bag":
        wire.write_bag(
            tmp_path / "room", wire.serialize_rig(scene.rig, frames, wire.make_raw_image)
        )
    else:
        write_camera_directory(tmp_path / "room", scene.rig, frames, 30)
    with serve_labelling_page(tmp_path / "room") as server:
        open_page(page, server.url)
        first = hash_image(page)
        press_keys(page, "End")
        assert hash_image(page) != first
        assert page.inner_text("#clock").endswith("frame 20")
        assert page.locator(".lane").count() == 2
        stage = page.locator("#stage").bounding_box()
        page.click("#stage", position={"x": stage["width"] / 2, "y": stage["height"] / 3})
        hash_image(page)
        camera = scene.rig.cameras[1]
        assert f"camera={camera.name}&" in page.get_attribute("#image", "src")
        shape = page.evaluate("image.naturalWidth / image.naturalHeight")
        assert shape == pytest.approx(camera.width / camera.height, abs=0.01)
        page.click("#stage")
        press_keys(page, "Home")
        assert hash_image(page) == first


def test_stepping_shows_every_frame_once(page, kicks):
    with serve_labelling_page(kicks[0]) as server:
        open_page(page, server.url)
        frames = []
        for key in ["ArrowRight"] * 6 + ["ArrowLeft"] * 2:
            press_keys(page, key)
            page.wait_for_function("() => image.complete")
            frames.append(int(re.search(r"frame=(\d+)", page.get_attribute("#image", "src"))[1]))
    assert frames == [1, 2, 3, 4, 5, 6, 5, 4]


def test_a_drag_draws_where_proposals_fill_the_lane_and_takes_the_edge_it_is_on(
    page, kicks, tmp_path
):
    write_rows(tmp_path, "bow,0.2,0.6,,", "nod,0.6,1,,")
    with serve_labelling_page(kicks[0]) as server:
        open_page(page, server.url)
        for selected_s, (start_s, end_s) in ((0.8, (0.59, 0.39)), (0.3, (0.61, 0.81))):
            click_lane(page, selected_s)
            drag_in_lane(page, start_s, end_s)
            moved = list_times(save_labels(page, tmp_path))
            assert moved == pytest.approx([0.2, min(end_s, 0.6), max(end_s, 0.6), 1], abs=0.03)
            press_keys(page, "Control+z")
        proposals = list_interval_bars(page)[2:]
        kick = kicks[1][1]
        drag_in_lane(page, kick.start + 0.3, kick.end)
        page.keyboard.type("kick\n")
        assert list_times(save_labels(page, tmp_path))[4:] == pytest.approx(
            [kick.start + 0.3, kick.end], abs=0.03
        )
        assert all(item in list_interval_bars(page) for item in proposals)


def test_typed_times_are_taken_as_a_pair_or_rejected_with_a_message(page, kicks, tmp_path):
    write_rows(tmp_path, "bow,2.7,5.5,,")
    with serve_labelling_page(kicks[0]) as server:
        open_page(page, server.url)
        click_lane(page, 4)
        page.fill("#start", "6")
        page.fill("#end", "7")
        assert list_times(save_labels(page, tmp_path)) == [6, 7]
        page.fill("#end", "0.5")
        press_keys(page, "Control+s")
        wait_for_message(page, "Nothing was saved")
        press_keys(page, "Escape", "Control+z")
        assert list_times(save_labels(page, tmp_path)) == [2.7, 5.5]


def test_accepting_all_gives_the_name_that_was_given_last(page, kicks, tmp_path):
    with serve_labelling_page(kicks[0]) as server:
        open_page(page, server.url)
        count = page.locator(".proposed").count()
        for keys, name in ((["End", "ArrowUp"], "ignore"), (["Home", "ArrowDown"], "wave")):
            press_keys(page, "Escape", *keys, "Enter")
            page.keyboard.type(f"{name}\n")
        press_keys(page, "Shift+A")
        actions = [label.action for label in save_labels(page, tmp_path)]
    assert count >= 3
    assert actions == ["wave"] * (count - 1) + ["ignore"]


def test_new_intervals_go_to_the_lane_last_clicked_if_its_person_is_in_view(page, tmp_path):
    with serve_labelling_page(
        write_visits(tmp_path / "take.csv", {"1": (0, 10), "2": (0, 5)})
    ) as server:
        open_page(page, server.url)
        for time_s, keys in ((1, ["n"]), (3, ["i", "Enter"])):
            click_lane(page, time_s, lane=1)
            press_keys(page, *keys)
            page.keyboard.type("bow\n")
        assert [label.person for label in save_labels(page, tmp_path)] == ["2", "2"]
        drag_in_lane(page, 6, 8, lane=1)
        page.keyboard.type("nod\n")
        press_keys(page, "Control+s")
        wait_for_message(page, "out of view")
        assert len(read_labels(tmp_path / "labels.csv")) == 2
        page.click("#force-save")
        assert len(save_labels(page, tmp_path)) == 3


def test_hidden_lanes_are_announced_and_long_names_are_whole(page, tmp_path):
    names = [f"lift the left arm slowly to the height of the {part}" for part in ("hip", "head")]
    write_rows(tmp_path, f"{names[0]},0,1,1,", f"{names[1]},1,2,12,")
    crowd = {str(person): (0, 2) for person in range(1, 13)}
    with serve_labelling_page(write_visits(tmp_path / "take.csv", crowd)) as server:
        open_page(page, server.url)
        assert re.fullmatch(r"\d+ more lanes below", page.inner_text("#below"))
        press_keys(page, "ArrowDown", "ArrowDown")
        assert (page.is_visible("#above"), page.is_visible("#below")) == (True, False)
        cut = "buttons => buttons.map(button => button.scrollWidth > button.clientWidth)"
        assert page.eval_on_selector_all("#actions button", cut) == [False, False]


def test_names_stay_text_and_a_row_without_times_stays_so(page, kicks, tmp_path):
    (tmp_path / "labels.csv").write_text(f"recording,action\ntake.csv,{MARKUP}\n")
    with serve_labelling_page(kicks[0]) as server:
        open_page(page, server.url)
        assert page.locator(".interval").all_inner_texts() == [MARKUP]
        assert page.locator("img").count() == 1
        press_keys(page, "n")
        page.keyboard.type("=1+1")
        whole, formula = save_labels(page, tmp_path)
    assert (whole.action, whole.start, whole.end, formula.action) == (MARKUP, None, None, "=1+1")
    assert ",'=1+1," in (tmp_path / "labels.csv").read_text()


def test_a_drag_past_the_side_scrolls_at_a_steady_rate(page, tmp_path):
    write_rows(tmp_path, "bow,1,3,,")
    with serve_labelling_page(write_visits(tmp_path / "take.csv", {"1": (0, 600)}, 2)) as server:
        page.clock.install()
        open_page(page, server.url)
        page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
        press_keys(page, "+", "+")  # The view shows 15 s.
        timeline = page.evaluate("timeline.getBoundingClientRect()")
        bar = page.evaluate("document.querySelector('.interval').getBoundingClientRect()")
        page.mouse.move(bar["right"] - 2, bar["y"] + 5)
        page.mouse.down()
        ends = []
        for _ in range(3):
            for offset_px in range(3):  # A hand trembles.
                page.mouse.move(timeline["right"] + 10, bar["y"] + offset_px)
            page.clock.run_for(160)
            ends.append(float(page.input_value("#end")))
        page.mouse.up()
    assert 15 < ends[0] < ends[1] < ends[2] < 16
    assert ends[2] - ends[1] == pytest.approx(ends[1] - ends[0], abs=0.04)


def test_a_double_click_or_a_held_key_edits_one_interval(page, tmp_path):
    write_rows(tmp_path, "bow,0,0.1,,")
    with serve_labelling_page(write_visits(tmp_path / "take.csv", {"1": (0, 10)})) as server:
        open_page(page, server.url)
        for _ in range(6):
            press_keys(page, "Shift+ArrowRight", "n", "Escape")
        click_lane(page, 1.2, depth=0.2)
        page.dblclick("#remove")
        assert page.locator(".proposed").count() == 5
        page.dblclick("#actions button")
        assert page.locator(".proposed").count() == 4
        for _ in range(3):
            page.keyboard.down("Delete")
        assert page.locator(".proposed").count() == 3
