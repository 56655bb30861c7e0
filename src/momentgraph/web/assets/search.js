
const POLL_MILLISECONDS = 1000;

const find = (selector) => document.querySelector(selector);
const videos = (count) => `${count.toLocaleString("en")} video${count === 1 ? "" : "s"}`;

// The page's address holds the state of its form, and each search is a step in the browser's history.
class SearchPage {
  constructor() {
    this.form = find("form");
    this.player = new Player(find("aside"), servedSource);
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      const url = new URL(address("", Object.fromEntries(new FormData(this.form))), location);
      if (url.href !== location.href) history.pushState(null, "", url);
      this.search();
    });
    this.form.elements.top.addEventListener("change", () => this.form.requestSubmit());
    find(".again").addEventListener("click", () => this.search());
    addEventListener("popstate", () => this.readAddress());
    this.readAddress();
    this.followEncoding();
  }

  question() {
    const { q = "", files = "", top = find("option").value } = Object.fromEntries(new URL(location).searchParams);
    return { q, files, top };
  }

  readAddress() {
    for (const [name, value] of Object.entries(this.question())) this.form.elements[name].value = value;
    this.search();
  }

  async search() {
    const question = this.question();
    this.turn?.abort();
    const { signal } = (this.turn = new AbortController());
    this.answer = null;
    document.title = question.q ? `${question.q} · momentgraph` : "momentgraph search";
    find(".again").hidden = true;
    if (!question.q.trim()) return this.show("", []);
    find(".results").ariaBusy = "true";
    try {
      this.answer = await ask("search", question, signal);
      const curves = new Map();
      const curveOf = ({ path }) => {
        if (!curves.has(path)) curves.set(path, ask("similarity", { q: question.q, video: path }, signal));
        return curves.get(path);
      };
      this.show(this.summary(), this.answer.moments.map((moment) => this.row(moment, curveOf(moment.video))));
      this.catchUp();
    } catch (error) {
      if (!signal.aborted) this.show(error.message, []);
    }
  }

  summary() {
    const { done, searched, is_found } = this.answer;
    if (!done) return "No video is encoded yet.";
    if (!searched) return "No encoded video has such a name.";
    if (is_found) return `The best moments in ${videos(searched)}:`;
    return `Not found in ${videos(searched)}. These come closest:`;
  }

  show(summary, rows) {
    find(".results").ariaBusy = "false";
    find(".summary").textContent = summary;
    find("ol").replaceChildren(...rows);
    find("aside").hidden &&= !rows.length;
  }

  row({ video, start, end, score }, similarity) {
    const curve = make("div", { className: "curve" });
    const timeline = make("div", { className: "timeline", title: "Similarity over the whole video" }, curve);
    const play = (start, end) => this.player.play({ video, start, end, timeline });
    timeline.onclick = (event) => play((video.seconds * event.offsetX) / timeline.clientWidth);
    const x = (time) => percent(time / video.seconds);
    timeline.style.cssText = `--start: ${x(start)}; --end: ${x(end)}`;
    similarity.then((steps) => {
      const corners = steps.flatMap(([from, to, level]) => [from, to].map((t) => `${x(t)} ${percent(1 - level)}`));
      curve.style.clipPath = `polygon(${["0 100%", ...corners, "100% 100%"]})`;
    }).catch((error) => (timeline.title = error.message));
    const times = `${clock(start)} to ${clock(end)}`;
    const src = address("thumbnail", { video: video.path, time: (start + end) / 2 });
    const picture = make("button", { className: "play", ariaLabel: `Play ${times}`, onclick: () => play(start, end) },
      make("img", { loading: "lazy", src, alt: "" }),
    );
    const header = make("header", {},
      make("span", { className: "times" }, times),
      make("small", {}, `score ${score.toFixed(2)}`),
      make("a", { href: address("clip", { video: video.path, start, end }), download: "" }, "download"),
      make("small", { className: "file" }, video.file),
    );
    return make("li", { className: "moment" }, picture, header, timeline);
  }

  async followEncoding() {
    // A tunnel may come back, so a lost server is asked again.
    const state = await ask("progress").catch((error) => ({ error: error.message, is_encoding: true }));
    Object.assign(find(".error"), { textContent: state.error, hidden: !state.error });
    if (state.failed) this.showProgress(state);
    if (state.is_encoding) setTimeout(() => this.followEncoding(), POLL_MILLISECONDS);
  }

  showProgress({ videos: count, done, failed, is_encoding }) {
    const bar = Object.assign(find("progress"), { hidden: !is_encoding });
    if (count) bar.value = (done + failed.length) / count;
    const encoding = count ? `Encoding: ${done} of ${videos(count)} can be searched` : "Loading the encoder…";
    find("output").value = is_encoding ? encoding : videos(done);
    find(".failed").hidden = !failed.length;
    find(".failed summary").textContent = `${videos(failed.length)} cannot be searched`;
    find(".failed ul").replaceChildren(...failed.map((message) => make("li", {}, message)));
    this.done = done;
    this.catchUp();
  }

  // Deals with videos that are newer than the answer. A list that someone is reading must not change under them.
  catchUp() {
    if (!(this.answer?.done < this.done)) return;
    if (this.answer.done) find(".again").hidden = false;
    else this.search();
  }
}

joinServer();
new SearchPage();
