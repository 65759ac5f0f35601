//! Follows the commands that a user is shown, as they are printed.

use std::net::TcpListener;

use ureq::Agent;

use crate::project::{Project, timed};
use crate::support::model::{Reply, Role, Server};
use crate::support::process::{DUMMY_KEY, Finished, Running, eventually, use_model_server};
use crate::support::team::{SYNTHESIS, briefs, report, team_of};

/// The lines under `Next:`.
pub fn next_steps(finished: &Finished) -> Vec<String> {
    let steps = finished.stdout.split_once("\nNext:\n").map_or("", |(_, steps)| steps);
    steps.lines().map(|line| line.trim().to_owned()).collect()
}

/// The lines of a page's `sh` blocks.
pub fn shell_blocks(page: &str) -> Vec<String> {
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    blocks.flat_map(str::lines).map(str::to_owned).collect()
}

/// Runs one printed line, and checks that it does what it is there for.
pub fn follow(project: &Project, line: &str) {
    if line.ends_with("--offline") {
        let answered = project.run(line);
        assert!(answered.stdout.starts_with("Offline run: no model was used."), "{answered}");
    } else if line.contains("--env-file .env") {
        run_with_env_file(project, line);
    } else {
        project.run(line);
    }
}

/// Starts one of our services on a free port, and asks for its health.
pub fn serve(project: &Project, line: &str) {
    let mut service = Running::start(project.shell(line).env(project.setting("PORT"), "0"));
    let url = service.announced("listening on ");
    assert_eq!(get(&format!("{url}/health")).unwrap(), r#"{"status":"ok"}"#);
}

/// Starts a server that listens on `$PORT`, and returns its front page.
pub fn front_page(project: &Project, line: &str) -> String {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut server = Running::start(project.shell(line).env("PORT", port.to_string()));
    eventually(line, || {
        assert!(!server.has_ended(), "`{line}` ended");
        get(&format!("http://127.0.0.1:{port}/")).ok()
    })
}

/// A model that ends a run of one agent at once, and gives a team one brief.
pub fn model() -> Server {
    let team = team_of(briefs(1), |part, _| report(part));
    Server::start(4, move |request| match request.role() {
        Role::Agent => Reply::text(SYNTHESIS),
        _ => team(request),
    })
}

/// Does as the README says: copies `.env.example` and fills in the key.
fn run_with_env_file(project: &Project, line: &str) {
    let example = project.read(".env.example");
    let key = format!("\nANTHROPIC_API_KEY={DUMMY_KEY}");
    project.write(".env", &example.replace("\n# ANTHROPIC_API_KEY=", &key));

    let model = model();
    let mut command = project.shell(line);
    use_model_server(command.env_remove("ANTHROPIC_API_KEY"), &model.url());
    assert_eq!(timed(line, &mut command).stdout.trim(), SYNTHESIS);
    assert_eq!(model.exchanges()[0].request.key(), Some(DUMMY_KEY));
}

fn get(url: &str) -> Result<String, ureq::Error> {
    let agent: Agent = Agent::config_builder().proxy(None).build().into();
    agent.get(url).call()?.body_mut().read_to_string()
}
