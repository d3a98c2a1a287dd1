import { byId, fromTemplate, reporting, setText } from "./dom.js";
import { enrollInWorker } from "./engine.js";
import { capture } from "./microphone.js";
import { TakeCutter, decibels } from "./take-cutter.js";

const TAKES = 5;
const ADVISED_FALSE_ALARMS = 0.05;
const VERDICTS = {
  1: ["good", "Good"],
  2: ["fair", "Clipped. Speak more softly, or further away"],
  3: ["bad", "Too short. Record the whole word"],
  4: ["bad", "Too faint. Speak closer to the microphone"],
  5: ["bad", "Only noise or clicks. Record again"],
  6: ["bad", "Too long. Say only the keyword, once"],
  7: ["bad", "Unlike the other takes. Record again"],
  8: ["bad", "Not valid audio, by a fault in this page"],
};

function summaryOf({ status, verdicts, falseAlarmsPerHour: rate }) {
  if (status !== 0) return "No take is usable, or they are not all of one word. Record them again.";
  const usable = verdicts.filter((verdict) => VERDICTS[verdict][0] !== "bad").length;
  const figure = rate < 0.01 ? "under 0.01" : Number(rate.toPrecision(2));
  const advice = rate > ADVISED_FALSE_ALARMS ? " A longer keyword would do better." : "";
  return `${usable} of ${TAKES} takes will be used. Expected false alarms: ${figure} an hour.${advice}`;
}

export function showEnrolment(library, sampleRate) {
  const [form, name, meter, status] = ["enrol-form", "name", "level", "enrol-status"].map(byId);
  const [recordButton, enrolButton] = ["record", "enrol"].map(byId);
  const attempt = (action) => reporting(byId("enrol-alert"), action).then(render);
  const takes = Array(TAKES).fill(null);
  let recording = null; // { controller, isLive, wanted: the takes still to be recorded, the current one first }
  let work = ""; // What the user is waiting for, if anything
  let result = null;

  const missingTakes = () => [...takes.keys()].filter((index) => !takes[index]);

  const rows = takes.map((_, index) => {
    const row = fromTemplate("take-row");
    row.number.textContent = index + 1;
    row.redo.setAttribute("aria-label", `Redo take ${index + 1}`);
    row.redo.onclick = () => attempt(() => recordAndCheck([index]));
    byId("takes").append(row.root);
    return row;
  });

  function stateOf(index) {
    if (recording?.isLive && recording.wanted[0] === index) return ["live", "Recording…"];
    if (result) return VERDICTS[result.verdicts[index]];
    return takes[index] ? ["recorded", "Recorded"] : ["empty", "Not recorded"];
  }

  function statusText() {
    if (recording?.isLive) return `Take ${recording.wanted[0] + 1}: say it, then pause.`;
    if (recording) return "Opening the microphone…";
    if (work) return work;
    return result ? summaryOf(result) : "Say it five times, with a pause after each. A take ends by itself.";
  }

  function render() {
    const isBusy = Boolean(recording || work);
    rows.forEach((row, index) => {
      [row.root.dataset.state, row.verdict.textContent] = stateOf(index);
      row.redo.hidden = !takes[index];
      row.redo.disabled = isBusy;
    });
    const missing = missingTakes().length;
    const offer = missing ? `Record ${missing} ${missing === 1 ? "take" : "takes"}` : "Record all again";
    recordButton.textContent = recording ? "Stop recording" : offer;
    recordButton.classList.toggle("primary", missing > 0);
    recordButton.disabled = Boolean(work);
    enrolButton.disabled = isBusy || result?.status !== 0;
    meter.hidden = !recording;
    setText(status, statusText());
    setText(byId("obstacle"), library.obstacle);
    form.hidden = Boolean(library.obstacle) && !recording;
  }

  function waitFor(description, promise) {
    work = description;
    render();
    return promise.finally(() => (work = ""));
  }

  async function record(wanted) {
    const controller = new AbortController();
    const cutter = new TakeCutter();
    recording = { controller, wanted, isLive: false };
    render();
    recordButton.focus();
    await capture(sampleRate, controller.signal, (chunk) => {
      meter.value = decibels(chunk);
      const take = cutter.push(chunk);
      if (take) {
        takes[wanted.shift()] = take;
        result = null;
      }
      if (!wanted.length || cutter.hasWaitedTooLong) controller.abort();
      else if (take || !recording.isLive) {
        recording.isLive = true;
        render();
      }
    }).finally(() => (recording = null));
    if (cutter.hasWaitedTooLong) throw new Error("No word stood out. Speak closer to the microphone, then pause.");
  }

  async function recordAndCheck(wanted) {
    await record(wanted);
    if (result || missingTakes().length) return;
    result = await waitFor("Checking the takes…", enrollInWorker(takes));
    render();
    if (document.activeElement === document.body) (enrolButton.disabled ? recordButton : enrolButton).focus();
  }

  async function enrol() {
    const chosen = name.value.trim().normalize();
    if (!chosen) throw new Error("Give the keyword a name.");
    if (library.has(chosen)) throw new Error("A keyword has that name already. Choose another, or delete it.");
    await waitFor("Saving…", library.add(chosen, result.blob, [...takes]));
    takes.fill(null);
    result = null;
    form.reset();
    byId("listen").focus();
  }

  recordButton.onclick = () => {
    if (recording) return recording.controller.abort();
    if (!missingTakes().length) {
      takes.fill(null);
      result = null;
    }
    attempt(() => recordAndCheck(missingTakes()));
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(enrol);
  };
  library.addEventListener("change", render);
}
