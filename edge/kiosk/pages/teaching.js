// Record, review, train and switch. The device holds all of it, so the page may be closed at any step.

import { post, request } from "./link.js";
import { byId, element, fill, write } from "./text.js";

// Loading a pack may build its engines first.
const PATIENT_MS = 20 * 60 * 1000;
const FILM_FRAME_MS = 100;
const TRAINING = { idle: "", training: "Training. The kiosk goes on reading.", done: "Training is done.", stopped: "Training was stopped.", failed: "Training failed." };

let teaching = null;
// The take that is under review: its file, its frames one below the other, and the timer that plays them.
let film = null;

const percent = (share) => `${Math.round(share * 100)}%`;
const takesOf = (count) => `${count} ${count === 1 ? "take" : "takes"}`;

// The button keeps the focus while it is busy, which a disabled one would lose.
async function act(button, faultId, path, body) {
  if (button.ariaDisabled === "true") return false;
  button.ariaDisabled = "true";
  const fault = await post(`/operator/${path}`, body, PATIENT_MS).then(() => "", (error) => error.message);
  button.ariaDisabled = null;
  write(byId(faultId), fault);
  dispatchEvent(new Event("changed"));
  return !fault;
}

export function showCue(recording) {
  write(byId("cue"), recording ? `${recording.prompt}: ${recording.cue || "rest your hands"}` : "");
}

export function showTeaching(given) {
  teaching = given;
  showRecording(teaching.recording);
  showTakes(teaching.dataset);
  showTraining(teaching.training);
  write(byId("elsewhere"), teaching.elsewhere);
  showTrained(teaching.trained, teaching.is_switched);
}

function showRecording({ is_recording, taken, wanted, remark, has_failed }) {
  write(byId("record-button"), is_recording ? "Stop recording" : "Record");
  byId("record-button").formNoValidate = is_recording;
  write(byId("recorded"), wanted ? `${taken} of ${wanted} stored. ${remark}` : "");
  byId("recorded").className = has_failed ? "fault" : "";
}

function showTakes({ count, sentences, takes, fault }) {
  const counts = sentences.map(({ text, takes }) => `${text} ${takes}`).join(", ");
  write(byId("counts"), fault ?? (count ? `${takesOf(count)}: ${counts}. Choose one to watch it.` : "No takes yet."));
  byId("download").hidden = !count;
  const focused = document.activeElement.dataset.file;
  fill(byId("take-list"), takes, (take, newer) => {
    const about = [take.person, take.split === "test" && "for the score"].filter(Boolean).join(", ");
    const title = `${count - newer}. ${take.text}${about && ` (${about})`}`;
    const button = element("button", title, { type: "button", onclick: () => review(take.file, title) });
    button.dataset.file = take.file;
    const item = element("li");
    item.append(button);
    return item;
  });
  for (const button of byId("take-list").querySelectorAll("button")) {
    button.ariaCurrent = String(button.dataset.file === film?.file);
    if (button.dataset.file === focused) button.focus();
  }
}

async function review(file, title) {
  try {
    const response = await request(`/operator/take.jpg?${new URLSearchParams({ file })}`, {}, PATIENT_MS);
    const strip = await createImageBitmap(await response.blob());
    closeReview();
    const slider = byId("film-frame");
    Object.assign(slider, { max: strip.height / byId("film").height - 1, value: 0 });
    const step = () => {
      slider.stepUp();
      drawFilm();
      if (slider.value === slider.max) clearInterval(film.timer);
    };
    film = { file, strip, timer: setInterval(step, FILM_FRAME_MS) };
    drawFilm();
    write(byId("film-title"), title);
    write(byId("review-fault"), "");
    byId("review").hidden = false;
    showTakes(teaching.dataset);
  } catch (error) {
    // A take that can't be shown must still be possible to discard.
    closeReview();
    film = { file };
    write(byId("film-title"), title);
    write(byId("review-fault"), error.message);
    byId("review").hidden = false;
  }
}

function drawFilm() {
  const canvas = byId("film");
  if (film.strip) canvas.getContext("2d").drawImage(film.strip, 0, -canvas.height * byId("film-frame").value);
}

function closeReview() {
  clearInterval(film?.timer);
  film?.strip?.close();
  film = null;
  byId("film").getContext("2d").reset();
  byId("review").hidden = true;
}

function showTraining({ possible, teaches, state, seconds, lines, warnings }) {
  byId("by-teaching").hidden = !teaches;
  byId("by-training").hidden = teaches;
  byId("no-training").hidden = possible;
  byId("train").hidden = !possible;
  write(byId("train"), state === "training" ? "Stop training" : "Train");
  write(byId("training"), TRAINING[state]);
  write(byId("training-log"), state === "done" ? warnings.join("\n") : [...lines, ...(seconds === null ? [] : [`${seconds} s so far`])].join("\n"));
}

function showTrained(trained, isSwitched) {
  byId("trained").hidden = trained === null;
  const focused = document.activeElement;
  byId("switch").hidden = trained === null || trained.is_running;
  byId("switch-back").hidden = !isSwitched;
  if (focused.id.startsWith("switch") && focused.hidden) byId(isSwitched ? "switch-back" : "switch").focus();
  write(byId("switched"), !isSwitched ? "" : trained?.is_running ? "This pack is running." : "An earlier taught pack is running.");
  if (trained === null) return;
  const { score, labels, forgets } = trained;
  const scored = score && `${percent(score.sentence_accuracy)} right, on ${takesOf(score.clips)} that it did not learn from. Word error rate ${percent(score.wer)}.`;
  write(byId("score"), scored ?? (teaching.training.teaches ? "" : "No score: it needs four takes of a sign to hold one out."));
  write(byId("knows"), `It knows: ${labels.join(", ")}.`);
  write(byId("forgets"), forgets.length ? `It knows only the data set's signs. These would no longer be read: ${forgets.join(", ")}.` : "");
}

byId("record").onsubmit = (event) => {
  event.preventDefault();
  const button = byId("record-button");
  if (teaching?.recording.is_recording) return act(button, "record-fault", "stop-recording");
  return act(button, "record-fault", "record", {
    signs: byId("signs").value.split("\n"),
    person: byId("person").value,
    takes: byId("takes").valueAsNumber,
    countdown_s: byId("countdown").valueAsNumber,
  });
};
byId("film-frame").oninput = () => {
  clearInterval(film.timer);
  drawFilm();
};
byId("discard").onclick = async ({ target }) => {
  if (!confirm(`Discard take ${byId("film-title").textContent} for good?`)) return;
  if (await act(target, "review-fault", "discard", { file: film.file })) closeReview();
};
byId("train").onclick = ({ target }) => act(target, "train-fault", teaching?.training.state === "training" ? "stop-training" : "train");
byId("switch").onclick = ({ target }) => act(target, "train-fault", "switch");
byId("switch-back").onclick = ({ target }) => act(target, "train-fault", "switch-back");
