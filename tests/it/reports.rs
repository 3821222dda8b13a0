//! The pages in a real browser, and the commands that redraw, compare and list.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use crate::command::{Finished, Scratch};
use crate::sweeps::MIX;

const MARKUP: &str = "=<img src=x>\"'&<b>";

/// Runs in the page. It reports as console messages what a reader would find wrong.
const PROBE: &str = r#"<script>
document.querySelectorAll("details").forEach(details => details.open = true);
if (document.querySelector("img")) console.error("a name became markup");
for (const svg of document.querySelectorAll("figure svg, svg.graph")) {
  const frame = svg.getBoundingClientRect(), texts = [...svg.querySelectorAll("text")];
  const boxes = texts.map(text => text.getBoundingClientRect());
  boxes.forEach((a, i) => {
    const covers = (b, j) => j < i && a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
    const sticksOut = a.left < frame.left || a.right > frame.right || a.top < frame.top || a.bottom > frame.bottom;
    if (sticksOut || boxes.some(covers)) console.error("illegible: " + texts[i].textContent.trim());
  });
}
for (const heading of document.querySelectorAll("table.sortable th.n")) {
  heading.click();
  heading.click();
  const cells = [...heading.closest("table").tBodies[0].rows].map(row => row.cells[heading.cellIndex].textContent);
  const numbers = cells.map(text => parseFloat(text.replaceAll(",", ""))).filter(number => !isNaN(number));
  if (numbers.some((number, i) => number > numbers[i - 1])) console.error("unsorted: " + heading.textContent);
}
document.title = "probed " + document.querySelectorAll("figure svg").length;
</script>"#;

/// The page's console messages, and its title. Its content policy makes any request such a message.
fn open(scratch: &Scratch, page: &str) -> Option<(Vec<String>, String)> {
    let browser = ["chromium", "chromium-browser", "google-chrome"].iter().find_map(|name| which::which(name).ok())?;
    scratch.write("probed.html", &page.replace("</body>", &format!("{PROBE}</body>")));
    let mut command = Command::new(browser);
    command.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    command.args(["--disable-background-networking", "--disable-component-update", "--window-size=1200,900"]);
    // Chromium does not start as root with its sandbox.
    command.args((scratch.path("probed.html").metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    command.arg(format!("--user-data-dir={}", scratch.path("profile").display()));
    let Finished { output, errors, .. } =
        Finished::of(command.args(["--enable-logging=stderr", "--dump-dom"]).arg(scratch.path("probed.html")));
    let title = output.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>")).expect(&errors).0;
    Some((errors.lines().filter(|line| line.contains(":CONSOLE")).map(String::from).collect(), title.to_owned()))
}

fn read(scratch: &Scratch, name: &str) -> String {
    std::fs::read_to_string(scratch.path(name)).unwrap()
}

#[test]
fn pages_load_nothing_and_keep_names_as_text() {
    let scratch = Scratch::with(&MIX);
    let (file, name) = (format!("{MARKUP}.c"), toml::Value::from(MARKUP));
    scratch.write(&file, MIX[0].1);
    let plan = format!(
        "workloads = ['mix.c', {}]\nmachines = ['rv32im', {{ name = {name}, extends = 'vliw2' }}]\n\
         ports = [[2, 1], [3, 1]]\nalias = ['none', 'field']\nmax_instructions = 2",
        toml::Value::from(&*file)
    );
    scratch.write("plan.toml", &plan);
    scratch.output("sweep plan.toml -o sweep");
    assert_eq!(Finished::of(scratch.command("explore -o one").arg(&file)).code, Some(0));
    scratch.output("compare rv32im one -o comparison.html");

    let mut table = csv::Reader::from_path(scratch.path("sweep/points.csv")).unwrap();
    assert_eq!(table.records().last().unwrap().unwrap()[0], format!("'{MARKUP}"));
    for plot in ["pareto", "speedup-ports", "speedup-count", "gain-alias", "reuse-1"] {
        assert!(read(&scratch, &format!("sweep/plots/{plot}.svg")).starts_with("<svg"));
        assert!(std::fs::read(scratch.path(&format!("sweep/plots/{plot}.png"))).unwrap().starts_with(b"\x89PNG"));
    }
    for (page, charts) in [("one/report.html", 2), ("sweep/report.html", 12), ("comparison.html", 0)] {
        let Some(seen) = open(&scratch, &read(&scratch, page)) else { return eprintln!("skipped: no Chromium") };
        assert_eq!(seen, (Vec::new(), format!("probed {charts}")), "{page}");
    }
    let loading = read(&scratch, "comparison.html").replace("<main>", "<link rel=stylesheet href=other.css><main>");
    assert_eq!(open(&scratch, &loading).unwrap().0.len(), 1, "a request goes unnoticed");
}

#[test]
fn reports_are_drawn_again_from_stored_results_alone() {
    let scratch =
        Scratch::with(&[&MIX[..], &[("plan.toml", "workloads = 'mix.c'\nmax_instructions = [1, 2]")]].concat());
    scratch.output("explore mix.c -o one");
    scratch.output("sweep plan.toml -o sweep");
    let tables: serde_json::Value = serde_json::from_str(&read(&scratch, "sweep/points.json")).unwrap();
    let point = &tables["points"][0];
    scratch.output(&format!("report sweep/points/{}.json -o point", point["point"].as_str().unwrap()));
    assert_eq!(point["cycles"], scratch.cycles("run mix.c -m point/machine.toml"));

    std::fs::remove_file(scratch.path("mix.c")).unwrap();
    for folder in ["one", "sweep"] {
        let page = format!("{folder}/report.html");
        let first = read(&scratch, &page);
        scratch.write(&page, "");
        scratch.output(&format!("report {folder}"));
        assert!(read(&scratch, &page) == first, "{page}");
    }
    scratch.write("sweep/points.json", "{ \"format\": 99 }");
    scratch.refuses("report sweep", &["points.json", "format 99"]);
    scratch.refuses("report .", &["no result.json"]);
}

#[test]
fn a_comparison_shows_both_sides() {
    let scratch = Scratch::with(&MIX);
    scratch.output("explore mix.c -o one --max-instructions 1");
    scratch.output("explore mix.c -o two --max-instructions 2");
    let cycles = ["one", "two"].map(|side| {
        let cycles = scratch.cycles(&format!("run mix.c -m {side}/machine.toml"));
        std::fs::rename(scratch.path("stats.json"), scratch.path(&format!("{side}.json"))).unwrap();
        cycles
    });
    let expected = format!("{} {} {:.3}", cycles[0], cycles[1], cycles[1] as f64 / cycles[0] as f64);
    for sides in ["one two", "one.json two.json", "one/machine.toml two --on mix.c"] {
        let shown = scratch.output(&format!("compare {sides}")).replace(',', "");
        assert!(shown.split_whitespace().collect::<Vec<_>>().join(" ").contains(&expected), "{shown}");
    }
    scratch.refuses("compare one one.json", &["same kind"]);
}

#[test]
fn a_copy_of_what_is_bundled_runs_as_the_original() {
    let scratch = Scratch::with(&[]);
    assert!(["vliw4", "crc32"].iter().all(|name| scratch.output("list").contains(name)));
    scratch.output("list --copy vliw2");
    scratch.output("list --copy crc32 -o mine");
    assert_eq!(scratch.cycles("run mine -m vliw2.toml"), scratch.cycles("run crc32 -m vliw2"));
    scratch.refuses("list --copy vliw2", &["exists already"]);
    scratch.refuses("list --copy crc23", &["did you mean `crc32`"]);
    assert!(scratch.output("completions bash").contains("--max-instructions"));
}
