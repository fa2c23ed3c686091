"""One synthetic recording in each tracker's format, and helpers to import it."""

import io
import shutil
import zipfile
from itertools import groupby
from typing import NamedTuple

from PIL import Image

from gazedash.readers.importer import Importer, ImportRequest
from gazedash.readers.options import ReadOptions

SCREEN = (1000, 800)


class Fixation(NamedTuple):
    trial: int
    item: str
    start: int
    duration: int
    x: float
    y: float


FIXATIONS = [
    Fixation(1, "cat.png", 0, 200, 100.5, 200),
    Fixation(1, "cat.png", 250, 300, 750, 400),
    Fixation(1, "cat.png", 600, 120, 250, 100),
    Fixation(2, "dog.png", 0, 400, 500, 600),
    Fixation(2, "dog.png", 450, 160, -20, 40),
    Fixation(3, "cat.png", 0, 240, 125, 700),
    Fixation(3, "cat.png", 300, 280, 625, 300),
]
NUMBERED = list(enumerate(FIXATIONS, 1))


def format_table(header, rows, delimiter="\t"):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in [header.split("|"), *rows])


def _get_time(fixation):
    return 10_000 * fixation.trial + fixation.start


def make_asc():
    lines = ["** CONVERTED FROM p.edf", "MSG\t5 DISPLAY_COORDS 0 0 999 799"]
    for (trial, item), fixations in groupby(FIXATIONS, lambda f: f[:2]):
        time = 10_000 * trial
        lines += [f"MSG\t{time - 5} TRIALID {trial}", f"START\t{time} \tLEFT\tRIGHT\tEVENTS"]
        for f in fixations:
            lines.append(f"{_get_time(f)}\t  {f.x}\t  {f.y}\t  900.0\t...")
            for eye, x in (("L", f.x), ("R", f.x + 9)):
                ends = f"{_get_time(f)}\t{_get_time(f) + f.duration - 2}"
                lines.append(f"EFIX {eye}   {ends}\t{f.duration}\t  {x}\t  {f.y}\t  900")
        lines += [f"END\t{time + 900} \tEVENTS", f"MSG\t{time + 901} !V TRIAL_VAR item {item}"]
    return "\n".join(lines) + "\n"


def make_data_viewer():
    header = (
        "RECORDING_SESSION_LABEL|item|CURRENT_FIX_START|CURRENT_FIX_END|CURRENT_FIX_DURATION|"
        "CURRENT_FIX_X|CURRENT_FIX_Y"
    )
    rows = [("p1", f.item, f.start, f.start + f.duration - 2, *f[3:]) for f in FIXATIONS]
    return format_table(header, rows)


def _iter_samples():
    """Yield each fixation as rows 40 ms apart, followed by a saccade."""
    for number, f in NUMBERED:
        for step in range(0, f.duration, 40):
            yield f.item, _get_time(f) + step, "Fixation", f.duration, number, f.x, f.y
        yield f.item, _get_time(f) + f.duration, "Saccade", 30, number, "", ""


def make_pro_lab():
    header = (
        "Participant name|Recording name|Recording resolution width|Recording resolution height|"
        "Presented Stimulus name|Recording timestamp|Eye movement type|Gaze event duration|"
        "Eye movement type index|Fixation point X|Fixation point Y|Fixation point X (MCSnorm)|"
        "Fixation point Y (MCSnorm)"
    )
    rows = [
        ("p1", "r1", *SCREEN, item, 1000 * time, *rest, str(x).replace(".", ","), y, "0,5", "0,5")
        for item, time, *rest, x, y in _iter_samples()
    ]
    return format_table(header, rows)


def make_pro_lab_events():
    header = (
        "Recording|Participant|TOI|Interval|Event_type|Start|Duration|AOI|FixationPointX|"
        "FixationPointY|Average_pupil_size"
    )
    rows = [
        ("r1", "p1", f.item, f.trial, event, f.start, f.duration, aoi, f.x / 1000, f.y / 800, 3)
        for f in FIXATIONS
        for event, aoi in (("Fixation", "page"), ("Fixation", f"at {f.start}"), ("Saccade", ""))
    ]
    return format_table(header, rows)


def make_studio():
    header = (
        "ParticipantName|MediaWidth|MediaHeight|MediaName|RecordingTimestamp|GazeEventType|"
        "GazeEventDuration|FixationIndex|FixationPointX (MCSpx)|FixationPointY (MCSpx)|"
    )
    return format_table(header, [("p1", *SCREEN, *row, "") for row in _iter_samples()])


def make_legacy_studio():
    preamble = "Data properties:\n\nParticipant:\tp1\nScreen resolution: 1000 x 800\n\n"
    header = (
        "FixationIndex|StimuliName|Timestamp|FixationDuration|MappedFixationPointX|"
        "MappedFixationPointY|"
    )
    return preamble + format_table(
        header, [(n, f.item, _get_time(f), *f[3:], "") for n, f in NUMBERED]
    )


def make_begaze():
    header = (
        "Participant|Trial|Stimulus|Category|Eye L/R|Event Start Trial Time [ms]|"
        "Event Duration [ms]|Fixation Position X [px]|Fixation Position Y [px]|AOI Name"
    )
    rows = [
        (
            "p1",
            f"Trial00{f.trial}",
            f.item,
            event,
            eye,
            f.start,
            f.duration,
            *position,
            "White Space",
        )
        for eye in ("Left", "Right")
        for f in FIXATIONS
        for event, position in (("Fixation", f[4:]), ("Blink", "--"))
    ]
    return format_table(header, rows)


def make_event_detector():
    text = (
        "[IDF Event Detector]\nSubject:\tp1\n\nTable Header for Fixations:\n"
        "Event Type\tTrial\tNumber\tStart\tEnd\tDuration\tLocation X\tLocation Y\tPlane\n\n"
        "Table Header for User Events:\nEvent Type\tTrial\tNumber\tStart\tDescription\n\n"
    )
    for n, f in NUMBERED:
        start, duration = 1000 * _get_time(f), 1000 * f.duration
        if f.start == 0:
            text += f"UserEvent\t{f.trial}\t1\t{start + 5}\t# Message: {f.item}\n"
        times = f"{f.trial}\t{n}\t{start}\t{start + duration}\t{duration}"
        text += "".join(f"Fixation {eye}\t{times}\t{f.x}\t{f.y}\t-1\n" for eye in "LR")
        text += f"Saccade L\t{times}" + "\t1.5" * 11 + "\n"
    return text


def make_gazepoint():
    header = (
        "MEDIA_ID|MEDIA_NAME|TIME(2027/01/04 10:00:00.000)|FPOGX|FPOGY|FPOGS|FPOGD|FPOGID|FPOGV|"
    )
    rows = [
        (
            f.item[0],
            f.item,
            0,
            x / 1000,
            f.y / 800,
            f.start / 1000,
            duration / 1000,
            f.start,
            is_valid,
            "",
        )
        for f in FIXATIONS
        for x, duration, is_valid in (
            (f.x + 9, 50, 1),
            (f.x, f.duration, 1),
            (0, f.duration + 20, 0),
        )
    ]
    return format_table(header, rows, ",")


def make_ogama():
    header = "ID|SubjectName|TrialSequence|TrialID|StartTime|Length|PosX|PosY|"
    rows = [(n, "p1", *f, "") for n, f in NUMBERED]
    return "# File: fixations\n# Created: today\n" + format_table(header, rows) + "# end\n"


def make_generic_table():
    rows = [
        ("p1", f.item, f.start / 1000, (f.start + f.duration) / 1000, *f[4:]) for f in FIXATIONS
    ]
    return format_table("Subject|Stimulus|Start (s)|End (s)|X|Y", rows, ";")


def make_pupil_core():
    rows = [(n, _get_time(f) / 1000, f.duration, f.x / 1000, 1 - f.y / 800) for n, f in NUMBERED]
    return format_table("id|start_timestamp|duration|norm_pos_x|norm_pos_y", rows, ",")


def make_pupil_cloud():
    header = (
        "section id|recording id|fixation id|start timestamp [ns]|duration [ms]|"
        "fixation x [normalized]|fixation y [normalized]"
    )
    epoch = 1_754_690_230_422_467_946
    rows = [
        (f"s{f.trial}", "r", n, epoch + _get_time(f) * 10**6, f.duration, f.x / 1000, f.y / 800)
        for n, f in NUMBERED
    ]
    return format_table(header, rows, ",")


def make_imotions():
    preamble = "#INFO,,\n#Respondent Name,p1,\n#DATA,,\n"
    header = (
        "Row|Timestamp|SourceStimuliName|Duration|Fixation Index|Fixation X|Fixation Y|"
        "Fixation Start|Fixation Duration"
    )
    rows = [
        (n, _get_time(f) + step, f.item, 5000, *values)
        for n, f in NUMBERED
        for step, values in enumerate([(n, f.x, f.y, _get_time(f), f.duration)] * 3 + [[""] * 5])
    ]
    return preamble + format_table(header, rows, ",")


WITH_STIMULI = (
    *(
        make_asc,
        make_data_viewer,
        make_pro_lab,
        make_pro_lab_events,
        make_studio,
        make_legacy_studio,
    ),
    *(
        make_begaze,
        make_event_detector,
        make_gazepoint,
        make_ogama,
        make_generic_table,
        make_imotions,
    ),
)
ALL_FORMATS = (*WITH_STIMULI, make_pupil_core, make_pupil_cloud)


def write_files(directory, files):
    """`files` maps paths to their text, their bytes, or a file to copy."""
    for name, content in files.items():
        (path := directory / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            shutil.copyfile(content, path)
    return directory


def make_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def make_png(size):
    buffer = io.BytesIO()
    Image.new("RGB", size).save(buffer, "PNG")
    return buffer.getvalue()


def build_draft(scratch_directory, *paths, screen=None, skipped_items=(), images=(), **options):
    request = ImportRequest(paths, ReadOptions(**options), screen, skipped_items, images)
    return Importer(scratch_directory).build_draft(request)


def get_column(draft, name):
    """Return a column of the fixations as a list, with "" for a missing value."""
    return draft.tables.fixations[name].astype(object).fillna("").tolist()


def get_aois(study):
    return study.fixations["aoi"].astype(object).fillna("").tolist()
