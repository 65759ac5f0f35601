// A lane for each job, and a bar for each turn and call.

const ROW_PIXELS = 20;
/** Calls that overlap get rows of their own, up to this many. */
const CALL_ROWS = 4;

function drawTimeline(journal, selected, select) {
  const length = Math.max(1, journal.now);
  const lanes = [...journal.jobs.values()].map((job) => lane(job, length, selected, select));
  if (!lanes.length) return fill(byId("timeline"), [element("p", "faint", "Nothing has happened yet.")]);
  const ticks = [0, 0.5, 1].map((part) => element("span", "", seconds(length * part)));
  const axis = element("div", "lane", element("span", ""), element("div", "axis faint", ...ticks));
  redraw(byId("timeline"), [...lanes, axis]);
}

function lane(job, length, selected, select) {
  const control = (key, className, ...children) => {
    const made = button(className, () => select(key), ...children);
    made.dataset.key = key;
    made.setAttribute("aria-pressed", key === selected);
    return made;
  };
  const rowEnds = [];
  const bars = job.bars.map((bar) => {
    const end = bar.end ?? length;
    let row = 0;
    if (bar.kind !== "turn") {
      const free = rowEnds.findIndex((rowEnd) => rowEnd < bar.start);
      const index = free >= 0 ? free : Math.min(rowEnds.length, CALL_ROWS - 1);
      rowEnds[index] = end;
      row = index + 1;
    }
    const made = control(bar.key, `bar ${bar.failed ? "failed" : bar.kind}${bar.end === null ? " open" : ""}`);
    made.title = visible(`${bar.label}, ${seconds(end - bar.start)}${bar.failed ? ", failed" : ""}`);
    made.setAttribute("aria-label", made.title);
    made.style.left = `${(100 * bar.start) / length}%`;
    made.style.width = `${(100 * (end - bar.start)) / length}%`;
    made.style.top = `${row * ROW_PIXELS + 2}px`;
    // Tab goes from lane to lane, and the arrow keys along one.
    made.tabIndex = -1;
    return made;
  });
  const track = fill(element("div", "track"), bars);
  track.style.height = `${(rowEnds.length + 1) * ROW_PIXELS}px`;
  const role = element("span", "faint", job.role, job.stopped && " ", job.stopped && badge(job.stopped.status));
  const label = control(job.name, "", element("strong", "", job.name), role);
  label.setAttribute("aria-keyshortcuts", "ArrowLeft ArrowRight");
  const made = element("div", "lane", label, track);
  made.addEventListener("keydown", (event) => {
    const controls = [label, ...bars];
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const next = step && controls[controls.indexOf(event.target) + step];
    if (!next) return;
    event.preventDefault();
    next.focus();
    next.click();
  });
  return made;
}
