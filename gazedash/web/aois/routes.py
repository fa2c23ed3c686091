"""The routes that the AOI editor calls. Only /aois/save and /aois/outlines change anything."""

import threading
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, TypeVar

import msgspec
import pandas as pd
from flask import Flask, Response, request

from gazedash.errors import InputError, Unavailable
from gazedash.figures.canvas import build_canvas
from gazedash.figures.theme import ROLE_COLORS
from gazedash.formatting import format_list, make_natural_sort_key
from gazedash.readers.supplements.answer_key import AnswerKey, read_answer_key
from gazedash.readers.updates.plan import Update, plan_update
from gazedash.study import Study, read_aois, save_aois
from gazedash.study.stimuli import read_image_size
from gazedash.web.aois.draft import Area, Pixel, apply_layouts, build_layouts
from gazedash.web.aois.hits import HitCounter, count_saved_hits, list_recorded_aois
from gazedash.web.aois.targets import assign_targets, format_answer_key, infer_answer_key
from gazedash.web.query import make_stimulus_source
from gazedash.web.registry import StudyRegistry

MAX_REQUEST_BYTES = 64 * 2**20
Width = Annotated[float, msgspec.Meta(gt=0, le=1e6)]


class LayoutRequest(msgspec.Struct, forbid_unknown_fields=True, rename="camel"):
    layouts: dict[str, list[Area]]


class PreviewRequest(LayoutRequest):
    participant: str | None = None


class TargetRequest(LayoutRequest):
    key: str
    accept_suggestions: bool = False


class SaveRequest(LayoutRequest):
    original_layouts: dict[str, list[Area]]  # of the same items, as the editor loaded them
    overwrite: bool = False
    # By item: left, top and width.
    image_positions: dict[str, tuple[Pixel, Pixel, Width]] = msgspec.field(default_factory=dict)


RequestT = TypeVar("RequestT", bound=LayoutRequest)


def add_routes(server: Flask, registry: StudyRegistry) -> None:
    save_lock = threading.Lock()

    def get_study_id() -> str:
        return request.args.get("study", "")

    def read_rows() -> pd.DataFrame:
        return read_aois(registry.get_directory(get_study_id()))

    def commit_update(update: Update) -> None:
        with TemporaryDirectory(prefix="gazedash-") as scratch_directory:
            study_directory = registry.get_directory(get_study_id())
            plan_update(study_directory, update, Path(scratch_directory)).commit()

    @server.get("/aois/open")
    def open_aois() -> Response:
        return _make_json_response(_describe_study(registry.get_study(get_study_id()), read_rows()))

    @server.post("/aois/preview")
    def preview_aois() -> Response:
        """Return the hits of each layout, and the canvas and fixations of the item in view."""
        study, fingerprint = registry.get_study_with_fingerprint(get_study_id())
        body = _decode_request(PreviewRequest, study)
        layouts, visible_item = body.layouts, request.args["item"]
        rows = apply_layouts(read_rows(), layouts)
        counter = HitCounter(study, rows[rows["item"].isin(layouts)])
        hits = [(item, counter.count_hits(item, item == visible_item)) for item in layouts]
        image_url = make_stimulus_source(get_study_id(), fingerprint)(study, visible_item)
        canvas = _describe_canvas(study, visible_item, image_url) if visible_item in layouts else {}
        response: dict[str, Any] = {"hits": hits, "canvas": canvas}
        if body.participant is not None and visible_item in layouts:
            response["participantHits"] = counter.count_hits(visible_item, True, body.participant)
        return _make_json_response(response)

    @server.post("/aois/key")
    def convert_aoi_answer_key() -> Response:
        request.max_content_length = MAX_REQUEST_BYTES
        key = _parse_answer_key(request.get_data(), registry.get_study(get_study_id()))
        return _make_json_response(format_answer_key(key))

    @server.post("/aois/targets")
    def assign_aoi_targets() -> Response:
        study = registry.get_study(get_study_id())
        body = _decode_request(TargetRequest, study)
        key = _parse_answer_key(body.key.encode(), study)
        return _make_json_response(
            assign_targets(body.layouts, key, body.accept_suggestions, study.responses.names)
        )

    @server.post("/aois/save")
    def save_aoi_layouts() -> Response:
        with save_lock:
            study = registry.get_study(get_study_id())
            body, rows = _decode_request(SaveRequest, study), read_rows()
            stored = build_layouts(rows, list_recorded_aois(study))
            conflicts = [i for i in body.layouts if body.original_layouts.get(i) != stored[i]]
            if conflicts and not body.overwrite:
                layouts = [(item, stored[item]) for item in conflicts]
                return _make_json_response(
                    {"conflict": format_list(conflicts, 6), "stored": layouts}
                )
            if body.layouts:
                save_aois(registry.get_directory(get_study_id()), apply_layouts(rows, body.layouts))
            if body.image_positions:
                commit_update(Update(image_positions=body.image_positions))
        return open_aois()

    @server.post("/aois/outlines")
    def switch_to_outlines() -> Response:
        with save_lock:
            commit_update(Update(use_outlines=True))
        return open_aois()


def _describe_study(study: Study, rows: pd.DataFrame) -> dict[str, Any]:
    block_codes = dict(zip(study.items, study.blocks.codes.max(axis=0).tolist(), strict=True))
    items = [
        {
            "name": item,
            "block": study.blocks.names[block_codes[item]] if block_codes[item] >= 0 else "",
            "areas": areas,
            "image": _describe_image(study, item),
            "hits": count_saved_hits(study, item),
        }
        for item, areas in build_layouts(rows, list_recorded_aois(study)).items()
    ]
    return {
        "items": items,
        "participants": sorted(study.participant_ids, key=make_natural_sort_key),
        "hasAoiColumn": study.has_aoi_column,
        "hasPositions": bool(study.gaze.has_positions),
        "answerKey": format_answer_key(infer_answer_key(study)),
        "colors": ROLE_COLORS,
    }


def _describe_image(study: Study, item: str) -> dict[str, Any] | None:
    if item not in study.stimuli or (box := study.get_stimulus_box(item)) is None:
        return None
    left, top, width, height = map(float, box)
    size = read_image_size(study.stimuli[item])
    return {"position": (left, top, width), "height": height, "size": size}


def _describe_canvas(study: Study, item: str, image_url: str | None) -> dict[str, Any]:
    image_url = image_url if item in study.stimuli else None
    try:
        return {"box": build_canvas(study, item, image_url).box, "imageUrl": image_url}
    except Unavailable as reason:
        return {"unavailable": str(reason)}


def _decode_request(request_type: type[RequestT], study: Study) -> RequestT:
    request.max_content_length = MAX_REQUEST_BYTES
    try:
        body = msgspec.json.decode(request.get_data(), type=request_type)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"These AOIs cannot be used: {error}.") from None
    valid_items = {study.items[item_index] for item_index in set(study.gaze.trial_item.tolist())}
    for item, areas in body.layouts.items():
        if item not in valid_items:
            raise InputError(f"The study has no fixations on an item called {item!r}.")
        for area, count in Counter(areas).most_common(1):
            if count > 1:
                raise InputError(f"{item} has {count} identical AOIs called {area.name!r}.")
    return body


def _parse_answer_key(content: bytes, study: Study) -> AnswerKey:
    with TemporaryDirectory() as temporary_directory:
        path = Path(temporary_directory) / "The answer key"  # error messages show this name
        path.write_bytes(content)
        return read_answer_key(path, study.items)


def _make_json_response(value: Any) -> Response:
    return Response(msgspec.json.encode(value), mimetype="application/json")
