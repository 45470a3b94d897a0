"""The labelling page writes only what the user meant, and loses nothing that they did."""

from itertools import islice

import pytest

from actrec_ros.io.tables.labels import read_labels
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.simulation.demo_scene import DemoScene
from test.visualization.conftest import serve_labelling_page, write_visits
from test.visualization.label_page import (
    click_lane,
    drag_in_lane,
    list_interval_bars,
    list_times,
    open_page,
    press_keys,
    save_labels,
    wait_for_draft,
    wait_for_message,
    write_rows,
)


def compute_midpoint(interval):
    return (interval.start + interval.end) / 2


def test_each_person_keeps_their_own_subject_and_it_can_be_corrected(page, tmp_path):
    def save_subjects():
        labels = save_labels(page, tmp_path)
        assert len(labels) > 4
        return {(label.person, label.subject) for label in labels}

    write_skeleton_csv(DemoScene().generate_skeleton_frames(), tmp_path / "take.csv")
    write_rows(tmp_path, "bow,0,0.6,1,ann", "bow,0,0.6,2,bo")
    with serve_labelling_page(tmp_path / "take.csv") as server:
        open_page(page, server.url)
        page.click("#accept")
        assert save_subjects() == {("1", "ann"), ("2", "bo")}
        click_lane(page, 0.3, lane=1)
        page.fill("#subject", "bob")
        assert save_subjects() == {("1", "ann"), ("2", "bo"), ("2", "bob")}
        page.click("#share")
        assert save_subjects() == {("1", "ann"), ("2", "bob")}
        page.select_option("#person", "1")
        assert save_subjects() == {("1", "ann"), ("2", "bob")}


def test_corrected_and_discarded_proposals_outlast_a_reload(page, kicks, tmp_path):
    first, second, third = map(compute_midpoint, kicks[1])
    with serve_labelling_page(kicks[0]) as server:
        open_page(page, server.url)
        drag_in_lane(page, first, first - 0.5, depth=0.2)
        click_lane(page, second, depth=0.2)
        press_keys(page, "s")
        click_lane(page, third, depth=0.2)
        press_keys(page, "Delete", "Control+s")
        wait_for_message(page, "until named: 3 intervals")
        corrected = list_interval_bars(page)
        questions = []
        page.on("dialog", lambda dialog: (questions.append(dialog.type), dialog.accept()))
        page.reload()
        page.wait_for_selector("body[data-ready]")
        assert (list_interval_bars(page), questions) == (corrected, ["beforeunload"])
        page.click("#restore")
        assert len(list_interval_bars(page)) == len(corrected) + 1


@pytest.mark.parametrize("saved", [0, 1])
def test_a_proposal_and_a_saved_row_join_into_that_row(page, kicks, tmp_path, saved):
    first, second, _ = kicks[1]
    write_rows(tmp_path, "kick,{0.start},{0.end},,ann".format(kicks[1][saved]))
    with serve_labelling_page(kicks[0]) as server:
        open_page(page, server.url)
        click_lane(page, compute_midpoint(first), depth=0.2)
        press_keys(page, "j")
        (joined,) = save_labels(page, tmp_path)
    assert (joined.action, joined.subject) == ("kick", "ann")
    assert joined.start < compute_midpoint(first) < compute_midpoint(second) < joined.end


def test_saving_twice_at_once_saves_once_and_leaves_the_users_bytes(page, kicks, tmp_path):
    file = tmp_path / "labels.csv"
    existing_row = "./take.csv,+5,Right Punch,767,1500\r\n"
    before = f"Recording,score,Action,start_ms,end_ms\r\n{existing_row}".encode()
    file.write_bytes(before)
    file.chmod(0o664)
    with serve_labelling_page(kicks[0]) as server:
        open_page(page, server.url)
        press_keys(page, "Shift+ArrowRight", "Shift+ArrowRight", "n")
        page.keyboard.type("right punch")
        page.dblclick("#save")
        press_keys(page, "Control+s")
        save_labels(page, tmp_path)
        assert not page.is_visible("#banner")
        assert file.read_bytes() == before + b"./take.csv,,Right Punch,2000,3500\r\n"
        click_lane(page, 1)
        press_keys(page, "Delete")
        save_labels(page, tmp_path)
        press_keys(page, "Control+z")
        save_labels(page, tmp_path)
    assert dict(read_labels(file)[1].extra) == {"score": "+5"}
    assert file.stat().st_mode & 0o777 == 0o664


def test_edits_outlast_a_restart_also_those_made_after_the_end(page, browser, kicks, tmp_path):
    write_rows(tmp_path, "nod,5,6,,")
    with serve_labelling_page(kicks[0]) as server:
        open_page(page, server.url)
        press_keys(page, "n")
        with page.expect_response(lambda response: "bow" in (response.request.post_data or "")):
            page.keyboard.type("bow\n")
    page.route(f"{server.url}*", lambda request: request.abort())  # its connections linger
    click_lane(page, 5.5)
    press_keys(page, "Delete")
    wait_for_message(page, "has stopped")
    with serve_labelling_page(kicks[0]) as server, browser.new_page() as other:
        open_page(other, server.url)
        assert other.locator(".interval:not(.proposed)").count() == 2
        with page.context.expect_page() as opened:
            page.fill("#address", server.url)
        wait_for_message(tab := opened.value, "edits are back")
        tab.wait_for_selector("body[data-ready]")
        assert [label.action for label in save_labels(tab, tmp_path)] == ["bow"]
        press_keys(tab, "Control+z")
        assert [label.action for label in save_labels(tab, tmp_path)] == ["nod"]


def test_an_editors_changes_are_merged_and_a_conflict_shows_both(page, kicks, tmp_path):
    write_rows(tmp_path, "bow,1,2,,", "nod,3,4,,")
    with serve_labelling_page(kicks[0]) as server:
        open_page(page, server.url)
        click_lane(page, 1.5)
        page.fill("#end", "2.5")
        write_rows(tmp_path, "hop,5,6,,", "bow,1,2,,", "nod,3,4.5,,")
        assert list_times(save_labels(page, tmp_path)) == [5, 6, 1, 2.5, 3, 4.5]
        page.fill("#end", "2.8")
        write_rows(tmp_path, "dip,1,2.5,,")
        press_keys(page, "Control+s")
        wait_for_message(page, "changed elsewhere")
        assert list_times(read_labels(tmp_path / "labels.csv")) == [1, 2.5]
        assert [label.action for label in save_labels(page, tmp_path)] == ["dip", "bow"]


def list_subjects(labels):
    return {(label.person, label.subject) for label in labels}


@pytest.mark.parametrize("edit", ["delete", "reassign"])
def test_a_subject_outlasts_the_interval_on_which_it_was_typed(page, tmp_path, edit):
    write_skeleton_csv(islice(DemoScene().generate_skeleton_frames(), 420), tmp_path / "take.csv")
    with serve_labelling_page(tmp_path / "take.csv") as server:
        open_page(page, server.url)
        press_keys(page, "ArrowDown")
        person = page.input_value("#person")
        other_person = "2" if person == "1" else "1"
        page.fill("#subject", "ann")
        page.fill("#action", "bow")
        page.locator("#action").blur()
        page.click("#accept")
        if edit == "delete":
            page.click("#remove")
        else:
            page.select_option("#person", other_person)
        assert list_subjects(save_labels(page, tmp_path)) == {(person, "ann"), (other_person, None)}


def test_new_rows_keep_the_subject_of_a_deleted_row(page, kicks, tmp_path):
    write_rows(tmp_path, "kick,0,0.3,,ann")
    with serve_labelling_page(kicks[0]) as server:
        open_page(page, server.url)
        page.click("#accept")
        click_lane(page, 0.1)
        press_keys(page, "Delete")
        assert list_subjects(save_labels(page, tmp_path)) == {(None, "ann")}


def test_a_person_has_one_subject_after_a_correction_and_a_restart(page, kicks, tmp_path):
    with serve_labelling_page(kicks[0]) as server:
        open_page(page, server.url)
        page.fill("#subject", "anm")
        press_keys(page, "Enter")
        wait_for_draft(page, "anm")
    with serve_labelling_page(kicks[0]) as server:
        open_page(page, server.url)
        assert page.input_value("#subject") == "anm"
        press_keys(page, "ArrowDown", "Enter")
        page.keyboard.type("kick\n")
        press_keys(page, "Shift+A")
        wait_for_draft(page, "kick", count=3)
        page.on("dialog", lambda dialog: dialog.accept())
        open_page(page, server.url)
        press_keys(page, "ArrowDown")
        page.fill("#subject", "ann")
        labels = save_labels(page, tmp_path)
    assert len(labels) >= 3
    assert list_subjects(labels) == {(None, "ann")}


def test_the_edits_of_two_tabs_outlast_a_restart(page, browser, tmp_path):
    recording = write_visits(tmp_path / "take.csv", {"1": (0, 10)})
    write_rows(tmp_path, "nod,5,6,,", "hop,8,9,,")
    with serve_labelling_page(recording) as server, browser.new_page() as second_tab:
        open_page(page, server.url)
        press_keys(page, "n")
        page.keyboard.type("bow\n")
        wait_for_draft(page, "bow")
        open_page(second_tab, server.url)  # It restores `bow`, which the first tab then changes.
        page.fill("#end", "2.25")
        click_lane(page, 8.5)
        press_keys(page, "Delete")
        wait_for_draft(page, "hop")
        click_lane(second_tab, 5.5)
        second_tab.fill("#action", "dip")
        press_keys(second_tab, "Enter")
        wait_for_draft(second_tab, "dip")
    page.on("dialog", lambda dialog: dialog.accept())
    with serve_labelling_page(recording) as server:
        open_page(page, server.url)
        labels = save_labels(page, tmp_path)
    assert [(label.action, label.end) for label in labels] == [("dip", 6), ("bow", 2.25)]


def test_a_moved_proposal_is_not_proposed_again(page, kicks, tmp_path):
    with serve_labelling_page(kicks[0]) as server:
        open_page(page, server.url)
        proposal_count = page.locator(".proposed").count()
        press_keys(page, "End", "ArrowUp")
        page.fill("#start", "0")
        page.fill("#end", "0.2")
        page.fill("#action", "kick")
        assert list_times(save_labels(page, tmp_path)) == [0, 0.2]
    with serve_labelling_page(kicks[0]) as server:
        open_page(page, server.url)
        assert page.locator(".proposed").count() == proposal_count - 1
        assert not page.is_visible("#banner")


def test_a_row_in_a_semicolon_file_has_a_decimal_comma(page, tmp_path):
    (tmp_path / "labels.csv").write_text("recording;action;start;end\ntake.csv;nod;5;6\n")
    with serve_labelling_page(write_visits(tmp_path / "take.csv", {"1": (0, 10)})) as server:
        open_page(page, server.url)
        press_keys(page, "n")
        page.keyboard.type("bow\n")
        page.fill("#end", "1.125")
        assert list_times(save_labels(page, tmp_path)) == [5, 6, 0, 1.125]
    assert (tmp_path / "labels.csv").read_text().endswith(";1,125\n")


def test_the_only_row_of_an_action_can_be_respelt(page, tmp_path):
    write_rows(tmp_path, "sitdown,1,3,,")
    with serve_labelling_page(write_visits(tmp_path / "take.csv", {"1": (0, 10)})) as server:
        open_page(page, server.url)
        click_lane(page, 2)
        page.fill("#action", "sit_down")
        assert [label.action for label in save_labels(page, tmp_path)] == ["sit_down"]
        assert page.locator(".interval").all_inner_texts() == ["sit_down"]
