//! A team's wall time against the longest chain of model calls in it.

use std::time::Duration;

use serde_json::json;

use crate::PROJECTS;
use crate::common::{medians, milliseconds, table};
use crate::measure::{GOAL, Sample};
use crate::support::model::Reply;
use crate::support::team::{SYNTHESIS, brief_after, briefs, report as report_of, team_of};

const DELAY: Duration = Duration::from_millis(500);
const WORKERS: usize = 5;
const ROUNDS: usize = 3;

pub fn report() {
    // Worker N takes N turns, between one turn of planning and one of synthesis. The fifth needs
    // the third and the fourth needs the first, so the longest chain is 3 + 5 turns.
    let requests = 2 + (1..=WORKERS).sum::<usize>();
    let critical_path = milliseconds(DELAY) * (2 + 3 + 5) as f64;
    let rows = medians(&*PROJECTS, ROUNDS, |project| {
        let script = team_of(
            [briefs(3), vec![brief_after(4, &[1]), brief_after(5, &[3])]].concat(),
            |part, request| {
                if request.turn() + 1 < part {
                    Reply::call("current_time", json!({}))
                } else {
                    report_of(part)
                }
            },
        );
        let mut command = project.program("agents");
        command.args(["run", GOAL, "--parallel"]);
        let sample = Sample::take(&mut command, (requests, SYNTHESIS), move |request| {
            script(request).after(DELAY)
        });
        [sample.exchanges[0].arrived, sample.started]
            .map(|since| milliseconds(sample.ended - since))
    });

    table(
        &format!(
            "{WORKERS} workers with a critical path of {critical_path} ms, medians of {ROUNDS} runs:"
        ),
        &["runtime", "first request to exit", "over the path", "with start-up"],
    );
    for (project, [wall, whole]) in PROJECTS.iter().zip(rows) {
        let over = (wall / critical_path - 1.0) * 100.0;
        println!("| {:?} | {wall:.0} ms | {over:.1}% | {whole:.0} ms |", project.stack);
    }
}
