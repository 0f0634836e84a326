import json

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from fx2d_gym.fitting.logs import cleaning, reading
from fx2d_gym.fitting.logs.formats import listed, open_log
from fx2d_gym.fitting.logs.reading import Layout
from fx2d_gym.fitting.logs.recording import Command, Recording
from fx2d_gym.fitting.logs.units import given_units

COLUMNS = {"time": "t", "hinge.position": "pos"}
PLAIN = "t,other,pos\n0,7,-1.5\n0.25,7,0.125\n0.5,7,2\n"


SIGNAL = [[0, 0.25, 0.5], [-1.5, 0.125, 2]]
SI = {"time": "s", "hinge.position": "rad", "hinge.speed": "rad/s", "hinge.effort": "N m"}


def read_log(log, columns=COLUMNS, units=None, **more):
    layout = Layout(columns, SI, given_units(columns, units or {}), **more)
    return layout.read(open_log(log, "log", columns.values()))


@pytest.fixture
def read(tmp_path):
    def read(text, *options, **named):
        (tmp_path / "log.csv").write_bytes(text.encode())
        return read_log(tmp_path / "log.csv", *options, **named).signals["hinge.position"]

    return read


SPELLINGS = {
    "semicolons and decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 't,pos\n0,"-1,5"\n"0,25","0,125"\n"0,5",2\n',
    "tabs": PLAIN.replace(",", "\t"),
    "aligned with spaces": "  t    pos\n  0    -1.5\n0.25  0.125\n 0.5      2\n",
    "a title": 'Rig 2, run "7", t = 20 °C\n\nlogger;v1\n' + PLAIN,
    "a row of units": PLAIN.replace("pos\n", "pos\ns,1/s,rad\n"),
    "NumPy's header": "# " + PLAIN,
    "Windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "another case": PLAIN.replace("t,other,pos", "T, Other, POS "),
    "trailing separators": PLAIN.replace("\n", ",\n") + ",,,\n\n",
    "the minus sign": PLAIN.replace("-", "−"),
    "missing cells": PLAIN.replace("0.25,", "0.1,7,\n0.2,7,NaN\n\n0.25,").replace(",7,2", ",text,2"),
    "a clock that began long ago": "t,pos\n1800000000,-1.5\n1800000000.25,0.125\n1800000000.5,2\n",
    "times of day": "t,pos\n09:59:59.75,-1.5\n10:00:00,0.125\n10:00:00.25,2\n",
    "repeated rows": PLAIN.replace("0.25,7,0.125\n", "0.25,7,0.125\n" * 3),
    "messages from the logger": PLAIN.replace("0.25,", "Motor on\n0.25,") + "Done\n",
    "no last newline": PLAIN.rstrip(),
    "another unit below": "t,pos\n[ms],[mrad]\n0,-1500\n250,125\n500,2000\n",
    "dates": "t,pos\n2026-01-01T23:59:59.75,-1.5\n2026-01-02T00:00:00,0.125\n2026-01-02T00:00:00.25,2\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_log_reads_the_same_however_it_is_written(read, spelling):
    np.testing.assert_allclose(read(SPELLINGS[spelling]), SIGNAL)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\n" + PLAIN.replace("pos", "pos1"), "row 3: there is no column 'pos'; did you mean 'pos1'"),
        ("Title\n" + PLAIN + "\n0.4,7,1\n", "row 7: time runs backwards, from 0.5 to 0.4"),
        (PLAIN + "1,7,#DIV/0!\n", "row 5: '#DIV/0!' in column 'pos' should be a number"),
        (PLAIN + "1,7,inf\n", "row 5: column 'pos' is infinite"),
        ("t,pos\n0,0\n0,25,1\n", "row 3: there are more cells"),
        ("t,pos\n0,0\n0,25,1,5\n", "row 3: there are more cells"),
        ("t,pos\n0,25,1,5\n0,50,1,5\n", "row 2: there are more cells"),
        ("t;pos\n0;0,5\n1;1.200,5\n", "row 3: '1.200,5' in column 'pos' is ambiguous"),
        ("t,pos,pos\n0,1,2\n", "row 1: two columns are called 'pos'"),
        ("t,pos\n0,\n1,\n", "the column 'pos' is empty"),
        ("t,pos\n", "two times or more"),
        ("0,1\n1,2\n", "none of its first 200 rows is a header"),
        ("t,pos\ns,counts\n0,1\n1,2\n", "'pos' is in counts, and hinge.position is in rad"),
        ("", "is empty"),
    ],
)
def test_an_error_names_the_file_and_the_row(read, text, message):
    with pytest.raises(ValueError, match=rf"log\.csv.*{message}"):
        read(text)


@pytest.mark.parametrize(
    "top", ["", "Booting\nv1.2 ready\n", "a,b,c\n", "a,b,c\ns,V,rad\n", "Rig,,\nt,pwm,rad\n", "5,7\n"]
)
@pytest.mark.parametrize("marks", [",.", ";,", "\t.", " .", " ,"])
def test_columns_go_by_number_with_or_without_a_header_or_a_clock(read, top, marks):
    text = (top + PLAIN.partition("\n")[2]).translate(str.maketrans(",.", marks))
    np.testing.assert_allclose(read(text, {"time": 1, "hinge.position": "3"}), SIGNAL)
    np.testing.assert_allclose(read(text, {"hinge.position": 3}, period=0.25), SIGNAL)
    with pytest.raises(ValueError, match="no column 4; they are numbered from 1 to 3"):
        read(text, {"time": 1, "hinge.position": 4})


def test_a_lone_column_is_a_log(read):
    np.testing.assert_allclose(read("-1.5\n0.125\n\n2\n", {"hinge.position": 1}, period=0.25), SIGNAL)


@pytest.mark.parametrize("length", range(1, len("12.500,-0.250,-3.750")))
def test_a_last_line_that_is_cut_off_is_left_out(read, length):
    whole = "t,other,pos\n" + "".join(f"{12 + i / 10:.3f},-0.250,{-i:.3f}\n" for i in range(5))
    np.testing.assert_array_equal(read(whole + "12.500,-0.250,-3.750"[:length]), read(whole))


FRAME = pd.DataFrame({"t": SIGNAL[0], "pos": SIGNAL[1]})
WRITERS = {
    "columns.json": FRAME.to_json,
    "records.json": lambda path: FRAME.to_json(path, orient="records"),
    "lists.json": lambda path: path.write_text(json.dumps({"rig": "A", **FRAME.to_dict("list")})),
    "lines.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "vectors.mat": lambda path: savemat(path, {"gain": 3.0, **FRAME.to_dict("list")}),
    "log.parquet": FRAME.to_parquet,
    "indexed.parquet": FRAME.set_index("t").to_parquet,
    "titled.XLSX": lambda path: FRAME.to_excel(path, startrow=2, startcol=1, index=False, engine="openpyxl"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_log_and_a_damaged_one_says_so(tmp_path, name):
    pytest.importorskip({"parquet": "pyarrow", "XLSX": "openpyxl"}.get(name.partition(".")[2], "json"))
    WRITERS[name](path := tmp_path / name)
    np.testing.assert_allclose(read_log(path).signals["hinge.position"], SIGNAL)
    path.write_bytes(b"{damaged" * 40)
    with pytest.raises(ValueError, match=f"{name} cannot be read as"):
        read_log(path)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ({"run": FRAME.to_dict("list")}, ["run.t", "run.pos"]),
        ({"m": FRAME.values}, [1, "m.2"]),
        ({"m": SIGNAL}, [1, 2]),
    ],
)
def test_matlabs_structures_and_matrices_have_columns(tmp_path, content, names):
    savemat(tmp_path / "log.mat", content)
    log = read_log(tmp_path / "log.mat", dict(zip(COLUMNS, names, strict=True)))
    np.testing.assert_allclose(log.signals["hinge.position"], SIGNAL)


@pytest.mark.parametrize("resolution", ["ms", "ns"])
def test_a_data_frames_clock_may_hold_dates(resolution):
    elapsed = pd.to_timedelta(FRAME.t, unit="s").dt.as_unit(resolution)
    dates = pd.Timestamp("2026-05-01 23:59:59.6", tz="Asia/Tokyo") + elapsed
    for clock in elapsed, dates, dates.dt.tz_localize(None).to_numpy(), dates.astype(str), elapsed.astype(str):
        for log in FRAME.assign(t=clock), FRAME.assign(t=clock).set_index("t"), {"t": clock, "pos": SIGNAL[1]}:
            (log,) = listed(log)
            np.testing.assert_allclose(read_log(log).signals["hinge.position"], SIGNAL)


def test_units_are_names_or_factors_and_overrule_the_file():
    columns = {"time": "t", "hinge.position": "a [deg]", "hinge.speed": "b", "hinge.effort": "pwm"}
    units = {"time": "ms", "position": "-0.5", "speed": "deg/s", "hinge.speed": "rpm", "effort": 1}
    factors = read_log(dict.fromkeys(columns.values(), (0, 1)), columns, units).factors
    assert [factors[name] for name in columns] == pytest.approx([1e-3, -0.5, np.pi / 30, 1])


@pytest.mark.parametrize(
    ("signal", "factor", "names"),
    [
        ("position", np.pi / 180, ["angle (deg)", "angle [°]", "angle_deg", "Degrees", "angleDeg", "q_deg2"]),
        ("position", 1, ["angle", "pos_m", "motor_A", "pos (measured)", "theta [rad]", "pos_current"]),
        ("speed", np.pi / 30, ["rpm", "RPM", "rpm1", "rpm_left", "Motor Speed (RPM)", "n [r/min]"]),
        ("speed", np.pi / 180, ["gyro_dps", "rate_deg_s", "w [°/sec]", "deg_per_s"]),
        ("effort", 1e-3, ["torque [mN·m]", "tau_mNm"]),
    ],
)
def test_a_unit_in_a_columns_name_is_used(signal, factor, names):
    for name in names:
        log = read_log({"millis": [0, 1], name: [0, 1]}, {"time": "millis", f"hinge.{signal}": name})
        assert log.factors == pytest.approx({"time": 1e-3, f"hinge.{signal}": factor}), name


@pytest.mark.parametrize(
    ("column", "units", "message"),
    [
        ("angle [mm]", {}, "is in mm, and hinge.position is in rad"),
        ("encoder_ticks", {}, "make hinge.position.scale free"),
        ("pot (V)", {}, "is in V"),
        ("angle", {"position": "mm"}, "one of rad, mrad, deg, rev"),
        ("angle", {"position": "-deg"}, "one of rad"),
        ("angle", {"position": 0}, "one of rad"),
        ("angle", {"b.position": "deg"}, "has no column"),
    ],
)
def test_a_doubtful_unit_is_refused(column, units, message):
    with pytest.raises(ValueError, match=message):
        read_log({"t": [0, 1], column: [0, 1]}, {"time": "t", "hinge.position": column}, units)


def test_too_much_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(reading.MOST_BYTES + 1)
    with pytest.raises(ValueError, match="the limit is 2 GB"):
        reading.check_size([tmp_path / "huge.csv"])
    (tmp_path / "long.csv").write_bytes(b"\n" * (reading.MOST_ROWS // 2 + 1))
    reading.check_size([tmp_path / "long.csv"])
    with pytest.raises(ValueError, match="limit of 10,000,000 rows"):
        reading.check_size([tmp_path / "long.csv"] * 2)
    with pytest.raises(ValueError, match="limit of 3 hours"):
        recording(np.arange(110_000) * 0.1).cut(0.5)


def recording(time, values=None, periodic=()):
    columns = {"t": time, "pos": time if values is None else values}
    return Recording([read_log(columns)], dict.fromkeys(periodic))


def test_no_window_spans_a_gap():
    time = np.r_[np.arange(120), 200 + np.arange(101)] / 100
    np.testing.assert_allclose(recording(time).cut(0.5)[0], [0, 0.5, 2, 2.5])


def test_a_command_holds_until_the_next_and_a_lost_one_lay_between():
    command = Command(recording(np.array([0, 1, 2, 4, 5.0]), np.array([3, 5, 6, 8, 1.0])), "hinge.position")
    np.testing.assert_allclose(command.means(np.array([-1, 0.5, 1.5, 2, 3, 4, 5])), [3, 4, 5, 6, 7, 8])


def test_a_wrapped_angle_is_unwrapped_and_a_counted_one_is_left_alone():
    time = np.arange(20.0)
    for logged, turned in ((time % (2 * np.pi), time), (4 * time, 4 * time)):
        np.testing.assert_allclose(recording(time, logged, ["hinge.position"]).signals["hinge.position"].value, turned)


def test_too_many_hours_are_refused_from_a_files_ends_but_a_gap_does_not_count(tmp_path):
    def check(times):
        rows = [f"{time:.1f},1\n" for time in times]
        rows[len(rows) // 2] = "a row, that, cannot, be, parsed\n"
        (path := tmp_path / "log.csv").write_text("t,pos\n" + "".join(rows))
        reading.check_hours(Layout(COLUMNS, SI), [open_log(path, "", ["t"])], reading.check_size([path]), 0.125)

    check(np.r_[np.arange(5000), 10**6 + np.arange(5000)] * 0.1)
    with pytest.raises(ValueError, match="limit of 3 hours"):
        check(np.arange(120_000) * 0.1)


def test_no_window_spans_a_gap_in_one_column():
    time = np.arange(401) / 100
    values = np.where((time < 0.3) | ((time > 1.5) & (time < 2.4)) | (time > 3.6), np.nan, time)
    np.testing.assert_allclose(recording(time, values).cut(0.5, ["hinge.position"])[0], [0.3, 0.8, 2.4, 2.9])


@pytest.mark.parametrize("period", [0.001, 0.01, 0.03])
@pytest.mark.parametrize("grain", [1e-9, 0.02])
def test_no_real_motion_is_taken_for_a_fault(period, grain):
    time = np.arange(0, 20, period)
    steps = np.convolve(np.sign(np.sin(2 * time)), np.ones(3) / 3, "same")
    for motion in np.sin(5 * time), abs(np.sin(3 * time)), steps, np.clip(np.sin(time), -0.3, 0.5), time**2 / 9:
        value = np.round(motion / grain) * grain
        assert not cleaning.failed_reads(time, value, is_angle=True, is_position=True)[1:-1].any()
        assert not cleaning.stale_readings(value).any()
