"""Writing a keyword and its folder, as `record`, `enroll` and `improve` do."""

from dataclasses import replace

from earmark.cli.printing import print_enrolled
from earmark.device.formats.keyword import Keyword
from earmark.device.host.channels import only_channel
from earmark.device.methods.aligned.method import has_frames
from earmark.trainer.enrol.enrolment import Enrolled, fires_on, with_settings
from earmark.trainer.enrol.keyword_folder import KeywordFolder
from earmark.trainer.enrol.material import SETTINGS_FILE, Material, Settings
from earmark.trainer.methods import training_of


def settled(
    folder: KeywordFolder, material: Material, earlier: Keyword | None, given: Settings, has_sentences: bool = False
) -> Material:
    """Where the folder has no settings, the earlier keyword itself tells them."""
    if earlier and not (folder.path / SETTINGS_FILE).exists():
        own = training_of(earlier.method).settings_of(earlier)
        material = replace(material, settings=material.settings.over(own))
    return with_settings(material, given, has_sentences)


def _with_earlier_room(made: Enrolled, earlier: Keyword | None) -> Keyword:
    """A correction whose audio was not kept holds only for the same word on the same base, and must not deafen it."""
    keyword, takes = made
    if not (earlier and earlier.room and earlier.room.rests_on_more_than(keyword.room)):
        return keyword
    corrected, heard = keyword.in_room(earlier.room), fires_on(keyword, takes)
    if earlier.model.id == keyword.model.id and all(fires_on(one, takes)[heard].all() for one in (earlier, corrected)):
        return corrected
    print("The earlier calibration does not fit this keyword, and was dropped; run `earmark calibrate` again.")
    return keyword


def save(folder: KeywordFolder, made: Enrolled, material: Material, earlier: Keyword | None) -> Keyword:
    if material.improved and has_frames(made.keyword):
        from earmark.self_training.improve import with_kept_lessons

        with only_channel(material.settings.channel):
            made = made._replace(keyword=with_kept_lessons(made.keyword, material))
    keyword, copied = _with_earlier_room(made, earlier), folder.keep(material)
    keyword.save(folder.file)
    print_enrolled(keyword)
    print_saved(folder, copied)
    return keyword


def print_saved(folder: KeywordFolder, copied: int) -> None:
    if copied:
        print(f"Copied {copied} file{'s' * (copied > 1)} into {folder.path}, where the next enrolment will find them.")
    print(f"Wrote {folder.file}.")
