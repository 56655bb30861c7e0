
const CASES_AT_A_TIME = 40;

const folded = (text) => text.normalize("NFKC").toLowerCase();
const overlap = ([start, end], [otherStart, otherEnd]) => start < otherEnd && otherStart < end;

// Puts each span in the first lane where it overlaps nothing.
function inLanes(spans) {
  const lanes = [];
  for (const span of spans.toSorted((one, other) => one[0] - other[0])) {
    const free = lanes.find((lane) => !overlap(lane.at(-1), span));
    if (free) free.push(span);
    else lanes.push([span]);
  }
  return lanes.length ? lanes : [[]];
}

// Finds the videos of a page that has no server of its own: by their links, or in a folder that the viewer chose.
class LocalVideos {
  constructor(panel, replay) {
    this.replay = replay;
    this.chooser = panel.querySelector(".elsewhere");
    this.copies = panel.querySelector(".copies");
    this.files = [];
    this.urls = new Map();
    this.chooser.addEventListener("change", (event) => {
      this.files = [...event.target.files];
      this.urls.clear();
      replay();
    });
  }

  source(video) {
    this.copies.replaceChildren();
    const name = `/${video.file}`.normalize();
    const named = this.files.filter((file) => `/${file.webkitRelativePath}`.normalize().endsWith(name));
    const alike = named.filter((file) => file.size === video.bytes);
    if (alike.length === 1 && !this.urls.has(video)) this.urls.set(video, URL.createObjectURL(alike[0]));
    if (this.urls.has(video)) return { urls: [this.urls.get(video)] };
    if (named.length) {
      this.copies.append(...named.map((file) => this.offer(video, file)));
      throw new Error(`Which file is ${video.file}? Its name and size do not tell.`);
    }
    // A copy to another system may have stored the accents in the other form.
    const respelt = (form) =>
      video.url.replace(/[^/:]+/g, (part) => encodeURIComponent(decodeURIComponent(part).normalize(form)));
    return { urls: video.url ? new Set([video.url, respelt("NFC"), respelt("NFD")]) : [] };
  }

  offer(video, file) {
    const onclick = () => {
      this.urls.set(video, URL.createObjectURL(file));
      this.replay();
    };
    return make("button", { type: "button", onclick }, file.webkitRelativePath);
  }
}

function makePlayer(panel) {
  if (token) return new Player(panel, servedSource);
  const local = new LocalVideos(panel, () => player.play(player.moment));
  const player = new Player(panel, (video) => local.source(video), () => (local.chooser.hidden = false));
  return player;
}

// One data set's list of test items. The page's address holds the state of its form.
class Browser {
  constructor(root) {
    const data = JSON.parse(root.querySelector("script").textContent);
    const videos = new Map(Object.entries(data.videos));
    this.cases = data.cases.map((item) => {
      const video = videos.get(item.video);
      return { ...item, video, searched: folded(`${item.text} ${video.file}`) };
    });
    this.unseen = new Set(data.unseen);
    this.prefix = `${root.dataset.name}.`;
    this.isEvents = root.dataset.task === "events";
    this.player = makePlayer(root.querySelector("aside"));
    this.list = root.querySelector("ol");
    this.more = root.querySelector(".more");
    this.form = root.querySelector("form");
    this.boxes = [...this.form.querySelectorAll("[name=compare]")];
    this.addOptions(this.form.split, this.cases.map((item) => item.split));
    this.addOptions(this.form.tag, this.cases.flatMap((item) => item.tags).sort());
    this.form.addEventListener("input", () => {
      this.filter();
      this.writeAddress();
    });
    this.form.addEventListener("submit", (event) => event.preventDefault());
    this.more.addEventListener("click", () => this.extend());
    addEventListener("popstate", () => this.readAddress());
    this.readAddress();
  }

  addOptions(select, values) {
    for (const value of new Set(values)) select.add(new Option(this.unseen.has(value) ? `★ ${value}` : value, value));
  }

  readAddress() {
    const saved = new URLSearchParams(location.search);
    this.form.reset();
    for (const field of this.form.querySelectorAll("select, [type=search]")) {
      const value = saved.get(this.prefix + field.name);
      if (value && (!field.options || [...field.options].some((own) => own.value === value))) field.value = value;
    }
    for (const box of this.boxes) box.checked = saved.has(this.prefix + box.name, box.value);
    this.filter();
  }

  writeAddress() {
    const url = new URL(location);
    for (const { name } of this.form.elements) url.searchParams.delete(this.prefix + name);
    for (const [name, value] of new FormData(this.form)) if (value) url.searchParams.append(this.prefix + name, value);
    history.replaceState(null, "", url);
  }

  filter() {
    const { model, split, tag, order, search, count } = this.form.elements;
    for (const box of this.boxes) box.disabled = box.value === model.value;
    this.models = [model.value, ...new FormData(this.form).getAll("compare")];
    order.lastElementChild.disabled = this.models.length < 2;
    if (order.selectedOptions[0].disabled) order.selectedIndex = 0;
    const rank = (item) => {
      const scores = this.models.map((name) => item.predictions[name][0]);
      return { worst: scores[0], best: -scores[0], disagreement: Math.min(...scores) - Math.max(...scores) };
    };
    const words = folded(search.value).split(/\s+/);
    this.matches = this.cases
      .filter((item) => !split.value || item.split === split.value)
      .filter((item) => !tag.value || item.tags.includes(tag.value))
      .filter((item) => words.every((word) => item.searched.includes(word)))
      .map((item) => [rank(item)[order.value], item])
      .sort(([one], [other]) => one - other)
      .map(([, item]) => item);
    count.value = `${this.matches.length} of ${this.cases.length}`;
    this.list.replaceChildren();
    this.extend();
    this.list.parentElement.scrollTop = 0;
  }

  extend() {
    const shown = this.list.children.length;
    this.list.append(...this.matches.slice(shown, shown + CASES_AT_A_TIME).map((item) => this.row(item)));
    this.more.hidden = this.list.children.length === this.matches.length;
  }

  row({ video, text, split, truth, predictions }) {
    const timeline = make("div", { className: "timeline" });
    const seconds = video.seconds || Math.max(1, ...truth.map(([, end]) => end));
    const play = (start, end) => this.player.play({ video, start, end, timeline });
    if (video.strip) {
      const onclick = (event) => play((seconds * event.offsetX) / event.target.clientWidth);
      timeline.append(make("img", { className: "strip", src: video.strip, alt: "", onclick }));
    }
    const addTrack = (name, score, lanes, kindOf) => {
      const label = make("small", {},
        make("span", { className: "name", title: name }, name),
        score && make("span", { className: "score" }, score),
      );
      const lane = (spans) => spans.map((span, rank) => this.span(span, kindOf(span, rank), seconds, play));
      const rows = lanes.map((spans) => make("div", { className: "lane" }, ...lane(spans)));
      timeline.append(make("div", { className: "track" }, label, ...rows));
    };
    addTrack("truth", "", inLanes(truth), () => "true");
    const byClass = (span) => (truth.some((own) => own[2] === span[2] && overlap(own, span)) ? "predicted" : "wrong");
    const byRank = (_, rank) => (rank ? "lesser" : "predicted");
    for (const model of this.models) {
      const [score, spans] = predictions[model];
      if (this.isEvents) addTrack(model, `Avg ${score.toFixed(0)}`, inLanes(spans), byClass);
      else addTrack(model, `IoU ${score.toFixed(0)}`, [spans], byRank);
    }
    const header = make("header", {},
      make("span", { className: "text" }, text),
      make("small", { className: "where" }, `${video.file} ${video.problem ?? clock(video.seconds)} · ${split}`),
    );
    return make("li", { className: "case" }, header, timeline);
  }

  span([start, end, label], className, seconds, play) {
    const title = `${label && `${label}, `}${clock(start)} to ${clock(end)}`;
    const button = make("button", { type: "button", className, title, onclick: () => play(start, end) }, label);
    button.classList.toggle("unseen", this.unseen.has(label));
    if (!this.isEvents) button.style.zIndex = 4 - label; // where guesses overlap, a click reaches the better one
    button.style.left = percent(start / seconds);
    button.style.width = percent((end - start) / seconds);
    return button;
  }
}

if (token) joinServer();
for (const root of document.querySelectorAll(".browser")) new Browser(root);
