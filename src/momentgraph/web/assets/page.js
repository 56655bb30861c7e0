"use strict";

const CASES_AT_A_TIME = 40;

// Children that are strings become text nodes, so nothing from a user's files is read as markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function clock(seconds) {
  const tenths = Math.round(10 * seconds);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

const percent = (share) => `${100 * share}%`;

class Player {
  constructor(panel) {
    this.element = panel.querySelector("video");
    this.status = panel.querySelector(".status");
    this.elsewhere = panel.querySelector(".elsewhere");
    this.playhead = make("div", { className: "playhead" });
    this.chosenFiles = [];
    this.element.addEventListener("timeupdate", () => this.follow());
    this.element.addEventListener("error", () => this.fail());
    this.elsewhere.addEventListener("change", (event) => {
      this.chosenFiles = [...event.target.files];
      this.loaded = null;
      this.play(this.moment);
    });
  }

  play(moment) {
    const { video, start, end, timeline } = (this.moment = moment);
    this.stopAt = end;
    this.status.textContent = `${video.file}, ${clock(start)}${end ? ` to ${clock(end)}` : ""}`;
    this.elsewhere.hidden = true;
    this.playhead.style.left = percent(start / timeline.seconds);
    timeline.append(this.playhead);
    if (this.loaded !== video) {
      const copy = this.chosenFiles.find((file) => `/${file.webkitRelativePath}`.endsWith(`/${video.file}`));
      URL.revokeObjectURL(this.element.src);
      this.element.src = copy ? URL.createObjectURL(copy) : (video.url ?? "");
      this.loaded = video;
    }
    this.element.currentTime = start;
    this.element.play().catch(() => {}); // the next click may interrupt it, and a fault fires "error"
  }

  follow() {
    const time = this.element.currentTime;
    this.playhead.style.left = percent(Math.min(1, time / this.moment.timeline.seconds));
    if (this.stopAt && time >= this.stopAt) {
      this.stopAt = null;
      this.element.pause();
    }
  }

  fail() {
    const { file, problem } = this.moment.video;
    this.loaded = null;
    this.status.textContent = `${file} ${problem ?? "is not where it was, or this browser cannot play its format"}.`;
    this.elsewhere.hidden = false;
  }
}

class Browser {
  constructor(root) {
    const data = JSON.parse(root.querySelector("script").textContent);
    const videos = new Map(Object.entries(data.videos));
    this.cases = data.cases.map((item) => ({ ...item, video: videos.get(item.video) }));
    this.measure = root.dataset.measure;
    this.player = new Player(root.querySelector("aside"));
    this.list = root.querySelector("ol");
    this.more = root.querySelector(".more");
    const form = root.querySelector("form");
    this.fields = form.elements;
    this.addOptions(this.fields.split, this.cases.map((item) => item.split));
    this.addOptions(this.fields.tag, this.cases.flatMap((item) => item.tags).sort());
    form.addEventListener("input", () => this.filter());
    form.addEventListener("submit", (event) => event.preventDefault());
    this.more.addEventListener("click", () => this.extend());
    this.filter();
  }

  addOptions(select, values) {
    for (const value of new Set(values)) select.add(new Option(value, value));
  }

  filter() {
    const { model, split, tag, order, search, count } = this.fields;
    const words = search.value.trim().toLowerCase();
    const score = (item) => item.predictions[model.value][0];
    this.matches = this.cases
      .filter((item) => !split.value || item.split === split.value)
      .filter((item) => !tag.value || item.tags.includes(tag.value))
      .filter((item) => `${item.text} ${item.video.file}`.toLowerCase().includes(words))
      .sort((one, other) => order.value * (score(one) - score(other)));
    count.value = `${this.matches.length} of ${this.cases.length}`;
    this.list.replaceChildren();
    this.extend();
  }

  extend() {
    const shown = this.list.children.length;
    this.list.append(...this.matches.slice(shown, shown + CASES_AT_A_TIME).map((item) => this.row(item)));
    this.more.hidden = this.list.children.length === this.matches.length;
  }

  row({ video, text, split, truth, predictions }) {
    const [score, predicted] = predictions[this.fields.model.value];
    const timeline = make("div", { className: "timeline" });
    timeline.seconds = video.seconds || Math.max(1, ...truth.map(([, end]) => end));
    const play = (start, end) => this.player.play({ video, start, end, timeline });
    if (video.strip) {
      const onclick = (event) => play((timeline.seconds * event.offsetX) / event.target.clientWidth);
      timeline.append(make("img", { className: "strip", src: video.strip, alt: "", onclick }));
    }
    for (const [kind, spans] of [["true", truth], ["predicted", predicted]]) {
      const buttons = spans.map((span, rank) => this.span(kind, span, rank, timeline.seconds, play));
      timeline.append(make("div", { className: `lane ${kind}` }, ...buttons));
    }
    const header = make("header", {},
      make("span", { className: "text" }, text),
      make("small", { className: "where" }, `${video.file} ${video.problem ?? clock(video.seconds)} · ${split}`),
      make("span", { className: "score" }, `${this.measure} ${score.toFixed(0)}`),
    );
    return make("li", { className: "case" }, header, timeline);
  }

  span(kind, [start, end, label], rank, seconds, play) {
    const title = `${kind} ${label && `${label}, `}${clock(start)} to ${clock(end)}`;
    const button = make("button", { type: "button", title, onclick: () => play(start, end) }, label);
    if (this.measure === "IoU" && kind === "predicted") {
      button.classList.toggle("lesser", rank > 0);
      button.style.zIndex = 3 - rank; // where ranked spans overlap, a click reaches the better one
    }
    button.style.left = percent(start / seconds);
    button.style.width = percent((end - start) / seconds);
    return button;
  }
}

for (const root of document.querySelectorAll(".browser")) new Browser(root);
