use crate::agent::endpoints::Endpoint;
use crate::agent::{Agent, Config, Env};
use crate::support::*;

#[test]
fn a_bad_value_names_its_variable() {
    for value in ["0", "-1", "many", ""] {
        let error = Config::from_env(&settings().with("AGENT_MAX_TURNS", value)).err();
        assert!(error.unwrap().to_string().contains("AGENT_MAX_TURNS"));
    }
}

#[test]
fn a_misspelt_setting_names_the_nearest() {
    let parts = parts(&settings().with("AGENT_MAX_TURN", 3), &in_order([]));
    let error = Agent::new(parts).err().unwrap().to_string();
    assert!(error.ends_with("AGENT_MAX_TURNS?"), "{error}");
}

#[test]
fn a_key_goes_only_to_the_server_that_it_was_set_for() {
    let env = Env::default()
        .with("AGENT_API_KEY_DEFAULT", "shared")
        .with("AGENT_BASE_URL_LOCAL", "http://127.0.0.1:8000");
    let config = Config::from_env(&env).unwrap();
    let key_of = |role| Endpoint::of(&config, role).unwrap().key;
    assert_eq!(key_of("hosted").as_deref(), Some("shared"));
    assert_eq!(key_of("local"), None);
}
