//! The jobs of the planner, a worker and the synthesizer: what each is told and may hand in.

use super::crew::Crew;
use crate::agent::Submit;
use crate::agent::constants::RESULT_CORRECTIONS;
use crate::agent::job::{Job, LastTurn};
use crate::agent::tools::Tool;
use crate::agents::config::{PLANNER_ROLE, SYNTHESIZER_ROLE};
use crate::agents::constants::{LEAD_TURNS, PLAN_CORRECTIONS};
use crate::agents::contracts::result::{Report, SUBMIT_REPORT};
use crate::agents::contracts::role::WorkerRole;
use crate::agents::contracts::task::{Brief, SUBMIT_PLAN, SubmittedPlan};
use crate::agents::prompts;
use crate::agents::workers::ROLES;

/// Each worker's name, and the names of its tools.
type Roster = Vec<(&'static str, Vec<String>)>;

pub fn planner_job(crew: &Crew, goal: &str) -> Job {
    let briefing = briefing(crew, crew.limits.fan_out_cap);
    Job {
        submits: vec![submit_plan(crew, true)],
        corrections: Some(PLAN_CORRECTIONS),
        ..lead_job(
            crew,
            PLANNER_ROLE,
            format!("{}\n\n{briefing}", prompts::PLANNER),
            goal,
        )
    }
}

/// With room for `more_briefs`, the synthesizer may hand in a plan in place of an answer.
pub fn synthesis_job(crew: &Crew, input: &str, more_briefs: usize) -> Job {
    let result_type = &crew.parts.result_type;
    let mut job = Job {
        submits: result_type.iter().cloned().collect(),
        corrections: result_type.as_ref().map(|_| RESULT_CORRECTIONS),
        streams: true,
        ..lead_job(
            crew,
            SYNTHESIZER_ROLE,
            prompts::SYNTHESIZER.to_owned(),
            input,
        )
    };
    if more_briefs > 0 {
        job.system += &format!(
            "\n\n{}\n\n{}",
            prompts::SECOND_ROUND,
            briefing(crew, more_briefs)
        );
        job.submits.push(submit_plan(crew, false));
    }
    job
}

/// `reports` are those that the brief needs.
pub fn worker_job(crew: &Crew, role: &WorkerRole, brief: &Brief, reports: &[String]) -> Job {
    let mut input = format!(
        "Objective: {}\nOutput format: {}",
        brief.objective, brief.output_format
    );
    for boundary in &brief.boundaries {
        input += &format!("\nBoundary: {boundary}");
    }
    if !reports.is_empty() {
        input += &format!(
            "\n\n{}\n\n{}",
            prompts::NEEDED_REPORTS,
            reports.join("\n\n")
        );
    }
    let is_wanted = |tool: &Tool| brief.tools.is_empty() || brief.tools.contains(&tool.spec.name);
    let check = |report: Report| match report.summary.trim() {
        "" => Err("the summary is blank".to_owned()),
        _ => Ok(()),
    };
    Job {
        role: role.model_role(),
        system: role.prompt.to_owned(),
        input,
        tools: crew.tools.only(|tool| role.allows(tool) && is_wanted(tool)),
        max_turns: crew.limits.worker_max_steps,
        turns_setting: Some("AGENTS_WORKER_MAX_STEPS"),
        submits: vec![Submit::new(
            SUBMIT_REPORT,
            prompts::SUBMIT_REPORT_TOOL,
            check,
        )],
        corrections: None,
        last_turn: Some(LastTurn {
            notice: prompts::WORKER_LAST_TURN,
            held_back: true,
        }),
        streams: false,
    }
}

pub fn role_of(brief: &Brief) -> Option<&'static WorkerRole> {
    ROLES.iter().find(|role| role.name == brief.worker)
}

fn lead_job(crew: &Crew, role: &str, system: String, input: &str) -> Job {
    Job {
        role: role.to_owned(),
        system,
        input: input.to_owned(),
        tools: crew.tools.only(|_| false),
        max_turns: LEAD_TURNS,
        turns_setting: None,
        submits: Vec::new(),
        corrections: None,
        last_turn: None,
        streams: false,
    }
}

fn briefing(crew: &Crew, most_briefs: usize) -> String {
    let mut text = format!(
        "{}\n\nAt most {most_briefs} briefs will be run. Your workers:",
        prompts::HOW_TO_BRIEF
    );
    for (role, (name, tools)) in ROLES.iter().zip(roster(crew)) {
        text += &format!("\n- {name}: {} Tools: {}", role.purpose, tools.join(", "));
    }
    text
}

pub fn roster(crew: &Crew) -> Roster {
    let tools_of = |role: &WorkerRole| {
        let allowed = crew.tools.tools().iter().filter(|tool| role.allows(tool));
        allowed.map(|tool| tool.spec.name.clone()).collect()
    };
    ROLES
        .iter()
        .map(|role| (role.name, tools_of(role)))
        .collect()
}

fn submit_plan(crew: &Crew, may_be_empty: bool) -> Submit {
    let roster = roster(crew);
    Submit::new(
        SUBMIT_PLAN,
        prompts::SUBMIT_PLAN_TOOL,
        move |SubmittedPlan { tasks }| {
            if tasks.is_empty() && !may_be_empty {
                return Err("the plan has no tasks: give your answer instead".to_owned());
            }
            check_briefs(&tasks, &roster)
        },
    )
}

pub fn check_briefs(briefs: &[Brief], roster: &Roster) -> Result<(), String> {
    for (number, brief) in (1..).zip(briefs) {
        let Some((worker, tools)) = roster.iter().find(|(name, _)| *name == brief.worker) else {
            let names: Vec<&str> = roster.iter().map(|(name, _)| *name).collect();
            return Err(format!(
                "unknown worker {}: choose from {}",
                brief.worker,
                names.join(", ")
            ));
        };
        if brief.objective.trim().is_empty() {
            return Err(format!("task {number} has a blank objective"));
        }
        if let Some(tool) = brief.tools.iter().find(|tool| !tools.contains(tool)) {
            return Err(format!(
                "task {number} names the tool {tool}, but {worker} has only: {}",
                tools.join(", ")
            ));
        }
        if let Some(need) = brief.needs.iter().find(|need| !(1..number).contains(*need)) {
            return Err(format!(
                "task {number} needs {need}, which is not the position of an earlier task"
            ));
        }
    }
    Ok(())
}
