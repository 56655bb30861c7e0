"use strict";

const STOP_EARLY_SECONDS = 0.05; // the clock is read once for each frame of the screen
const INSIDE_SECONDS = 0.002; // a span's times are rounded, so its very edge may show the next scene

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

// Only a page that comes from `momentgraph serve` has one.
const token = new URLSearchParams(location.search).get("token");
const address = (route, values) => `/${route}?${new URLSearchParams({ token, ...values })}`;

async function ask(route, values, signal) {
  const response = await fetch(address(route, values), { signal }).catch(() => {
    throw new Error("The server does not answer. Is it running, and the tunnel open?");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

async function servedSource(video, start, end) {
  const span = { video: video.path, start, ...(end && { end }) };
  const { piece } = await ask("source", span);
  if (!piece) return { urls: [address("video", { video: video.path })] };
  return { urls: [address("clip", { video: video.path, ...piece })], piece };
}

// Plays spans. `findSource(video, start, end)` gives the addresses to try, and a `piece` if they hold
// only that part of the video.
class Player {
  constructor(panel, findSource, onFailure = () => {}) {
    Object.assign(this, { findSource, onFailure });
    this.element = panel.querySelector("video");
    this.status = panel.querySelector(".status");
    this.playhead = make("div", { className: "playhead" });
    this.element.addEventListener("play", () => this.followEachFrame());
    this.element.addEventListener("timeupdate", () => this.follow()); // a hidden tab has no frames
    this.element.addEventListener("ended", () => this.playNextPiece());
  }

  // `end` may be left out, to play on. A playhead runs along the `timeline`.
  async play(moment, from = moment.start) {
    const { video, start, end, timeline } = (this.moment = moment);
    this.turn?.abort();
    const { signal } = (this.turn = new AbortController());
    this.source = this.stopAt = null;
    this.element.pause();
    this.status.textContent = `Loading ${video.file}…`;
    this.playhead.style.left = percent(from / video.seconds);
    timeline.append(this.playhead);
    try {
      if (video.problem) throw new Error(`${video.file} ${video.problem}.`);
      const source = await this.findSource(video, from, end);
      await this.load(source.urls, signal);
      if (!source.piece) this.seek(from);
      this.source = source;
      this.stopAt = source.piece ? null : end; // a piece ends by itself
      this.status.textContent = `${video.file}, ${clock(start)}${end ? ` to ${clock(end)}` : ""}`;
      this.element.play().catch(() => {}); // the next click may interrupt it
    } catch (error) {
      if (signal.aborted) return;
      this.element.removeAttribute("src");
      this.element.load();
      this.status.textContent = error.message;
      this.onFailure();
    }
  }

  async load(urls, signal) {
    for (const url of urls) {
      signal.throwIfAborted();
      if (this.element.getAttribute("src") === url && this.element.readyState && !this.element.error) return;
      this.element.src = url;
      await new Promise((resolve) => (this.element.onloadedmetadata = this.element.onerror = resolve));
      signal.throwIfAborted();
      if (!this.element.error) return;
    }
    throw new Error(`${this.moment.video.file} is not where it was, or this browser cannot play its format.`);
  }

  canSeek(time) {
    const { seekable } = this.element;
    return seekable.length > 0 && time <= seekable.end(seekable.length - 1);
  }

  seek(time) {
    const { file } = this.moment.video;
    if (time >= this.element.duration) throw new Error(`${file} ends before ${clock(time)}.`);
    if (time > 0 && !this.canSeek(time)) {
      throw new Error(
        `This web server cannot seek in ${file}. Use “momentgraph serve”, or open the page from disk.`,
      );
    }
    this.element.currentTime = time && time + INSIDE_SECONDS;
  }

  followEachFrame() {
    this.follow();
    cancelAnimationFrame(this.nextFrame);
    if (!this.element.paused) this.nextFrame = requestAnimationFrame(() => this.followEachFrame());
  }

  follow() {
    if (!this.source) return;
    const time = (this.source.piece?.start ?? 0) + this.element.currentTime;
    this.playhead.style.left = percent(Math.min(1, time / this.moment.video.seconds));
    if (!this.stopAt || time < this.stopAt - STOP_EARLY_SECONDS) return;
    const last = this.stopAt - INSIDE_SECONDS;
    this.stopAt = null;
    if (this.element.seeking && time > last) return; // the viewer has left the span
    this.element.pause();
    if (this.canSeek(last)) this.element.currentTime = last;
  }

  playNextPiece() {
    const { piece } = this.source ?? {};
    const end = Math.min(this.moment.end ?? Infinity, this.moment.video.seconds);
    if (piece && piece.end < end - INSIDE_SECONDS) this.play(this.moment, piece.end);
  }
}

// Links a page that was served to the other one, and keeps the token for refused.js.
function joinServer() {
  localStorage.token = token;
  for (const link of document.querySelectorAll("a.served")) {
    Object.assign(link, { href: address(link.dataset.page), hidden: false });
  }
}
