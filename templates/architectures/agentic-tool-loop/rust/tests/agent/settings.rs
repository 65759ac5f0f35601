use crate::agent::{self, Agent, Config, Env};

#[test]
fn a_bad_value_is_an_error_that_names_its_variable() {
    for (setting, value) in [
        ("AGENT_MAX_TURNS", "0"),
        ("AGENT_MAX_TOTAL_TOKENS", "many"),
        ("AGENT_MAX_OUTPUT_TOKENS", ""),
        ("AGENT_TOOL_TIMEOUT_SECONDS", "-1"),
        ("AGENT_SANDBOX_MODE", "yes"),
        ("AGENT_WORKSPACE", "no/such/folder"),
    ] {
        let env = Env::default().with(setting, value);
        let error = Config::from_env(&env).err().unwrap().to_string();
        assert!(error.contains(&agent::config::variable(setting)));
    }
}

#[test]
fn without_a_key_the_error_names_the_variable_and_the_way_out() {
    let env = crate::script::settings().with("AGENT_PROVIDER", "openai");
    let config = Config::from_env(&env).unwrap();
    let error = Agent::connect(config, false).err().unwrap().to_string();
    assert!(error.contains("OPENAI_API_KEY") && error.contains("--offline"));
}

#[test]
fn a_role_has_its_own_model_and_key_or_the_default() -> anyhow::Result<()> {
    let env = Env::default()
        .with("AGENT_MODEL_DEFAULT", "small")
        .with("AGENT_MODEL_DEEP_THINKER", "large")
        .with("AGENT_API_KEY_DEFAULT", "shared")
        .with("AGENT_API_KEY_DEEP_THINKER", "own");
    let config = Config::from_env(&env)?;
    assert_eq!(config.model("deep-thinker")?, "large");
    assert_eq!(config.api_key("deep-thinker")?, Some("own"));
    assert_eq!(config.model("other")?, "small");
    assert_eq!(config.api_key("other")?, Some("shared"));
    Ok(())
}

#[test]
fn an_env_file_is_read_as_written_and_yields_to_the_environment() -> anyhow::Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    let text = "\u{feff}# Keys\r\nexport TEST_QUOTED=\"a$b # c\"\r\nTEST_BARE=d # e\r\nPATH=f";
    std::fs::write(&file, text)?;
    let env = Env::load(Some(file.path()))?;
    assert_eq!(env.non_empty("TEST_QUOTED"), Some("a$b # c"));
    assert_eq!(env.non_empty("TEST_BARE"), Some("d"));
    assert_ne!(env.non_empty("PATH"), Some("f"));
    Ok(())
}
