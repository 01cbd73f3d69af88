// The visitor's page. The device holds the conversation, and this only shows it.

import { followScreen, post, showPictures } from "./link.js";
import { Speaker } from "./speech.js";
import { byId, element, fill, showTurns, write } from "./text.js";

// Advice that is not listed is a plain warning.
const TONES = { ready: "good", welcome: "calm", show_hands: "calm", starting: "calm", no_camera: "fault", reconnecting: "fault" };
// The picture is a mirror, so the visitor's left is the screen's.
const MARKS = { ready: "✓", move_left: "←", move_right: "→" };
const CUT_OFF = { conversation: null, turns: [], words: [], question: null, recording: null, guidance: "reconnecting" };

const speaker = new Speaker(byId("speak"));
let settings = { language: "en", wording: { reconnecting: { text: "Reconnecting, one moment", language: "en" } } };
let shown = CUT_OFF;
// The last conversation that the device told of. It outlasts a reconnection.
let conversation = null;

function say(node, name) {
  const { text, language } = settings.wording[name] ?? { text: "", language: "en" };
  write(node, text);
  node.lang = language;
}

function onSettings(given) {
  settings = given;
  const { title } = settings.wording;
  document.title = title.text;
  document.documentElement.lang = title.language;
  for (const node of document.querySelectorAll("[data-words]")) say(node, node.dataset.words);
  for (const node of document.querySelectorAll("[data-label]")) {
    node.ariaLabel = settings.wording[node.dataset.label].text;
    node.lang = settings.wording[node.dataset.label].language;
  }
  write(byId("note"), settings.note);
  byId("speak").hidden = !settings.speech;
}

function onScreen(screen) {
  const before = shown;
  shown = screen;
  if (screen.conversation !== before.conversation) speaker.hush();
  if (screen.conversation !== null && screen.conversation !== conversation) {
    if (conversation !== null) byId("reply-text").value = "";
    conversation = screen.conversation;
    say(byId("fault"), null);
  }
  showGuidance(screen.guidance);
  const added = showTurns(byId("turns"), screen.turns, (who) => settings.wording[who], settings.language);
  // What was said before the page connected is not spoken now.
  for (const turn of before === CUT_OFF ? [] : added) if (turn.who === "visitor") speaker.say(turn.id);
  showWords(screen.words);
  showQuestion(screen.question);
  showRecording(screen.recording);
  byId("turns").classList.toggle("answered", screen.words.length > 0 || screen.question !== null);
  byId("empty").hidden = screen.turns.length > 0 || screen.words.length > 0;
  if (added.length || String(screen.words) !== String(before.words) || screen.question?.id !== before.question?.id) {
    scrollToNewest();
  }
}

function showGuidance(name) {
  byId("guidance").dataset.tone = TONES[name] ?? "warning";
  write(byId("guidance-mark"), MARKS[name] ?? "");
  say(byId("guidance-text"), name);
}

function showWords(words) {
  const line = byId("words");
  line.hidden = !words.length;
  line.lang = settings.language;
  // Those that are there already stay, so that only a new word draws the eye.
  while (line.children.length > words.length) line.lastChild.remove();
  words.forEach((word, i) => write(line.children[i] ?? line.appendChild(element("span")), `${word} `));
}

function showQuestion(question) {
  const hadFocus = byId("choices").contains(document.activeElement);
  byId("question").hidden = question === null;
  say(byId("not-understood"), question && "not_understood");
  say(byId("reason"), question?.reason);
  const choices = question?.choices.map((text) => ({ text, id: question.id })) ?? [];
  byId("did-you-mean").hidden = !choices.length;
  fill(byId("choices"), choices, ({ text, id }, choice) => {
    const onclick = () => send("/choose", { question: id, choice });
    return element("button", text, { type: "button", dir: "auto", lang: settings.language, onclick });
  });
  if (hadFocus && !byId("choices").contains(document.activeElement)) byId("captions").focus();
}

function showRecording(recording) {
  byId("recording").hidden = recording === null;
  byId("captions").hidden = recording !== null;
  if (recording !== null) byId("question").hidden = true;
  for (const part of ["prompt", "cue", "remark"]) write(byId(`recording-${part}`), recording?.[part] ?? "");
}

// A turn that is taller than the space is read from its beginning.
function scrollToNewest() {
  const captions = byId("captions");
  captions.scrollTop = captions.scrollHeight;
  const newest = byId("turns").lastChild;
  const above = newest && !shown.words.length ? captions.getBoundingClientRect().top - newest.getBoundingClientRect().top : 0;
  if (above > 0) captions.scrollTop -= above;
}

async function send(path, body) {
  const isSent = await post(path, body).then(() => true, () => false);
  say(byId("fault"), isSent ? null : "not_sent");
  return isSent;
}

byId("reply").onsubmit = async (event) => {
  event.preventDefault();
  const field = byId("reply-text");
  const text = field.value;
  field.value = "";
  if (text.trim() && !(await send("/reply", { text }))) field.value ||= text;
};
byId("clear").onclick = () => send("/clear");

// Cut off, the page can't know whether the visitor is still there, so it shows nothing of theirs.
followScreen({ onSettings, onScreen, onLost: () => onScreen(CUT_OFF) });
showPictures(byId("picture"));
