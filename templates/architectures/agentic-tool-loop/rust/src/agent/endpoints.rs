//! Each role's server, model, key and effort.

use anyhow::Result;

use super::config::{self, Config, Provider, role_setting, variable};

const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Messages,
    ChatCompletions,
    Responses,
}

/// Not `Debug`, because it holds a key.
#[derive(Clone)]
pub struct Endpoint {
    pub api: Api,
    pub url: String,
    /// The variable that sets `url`.
    pub url_variable: String,
    pub model: String,
    pub key: Option<String>,
    /// Set if the server needs a key and there is none: the variables that could give one.
    pub missing_key: Option<String>,
    pub effort: Option<String>,
}

struct Vendor {
    url: &'static str,
    url_variable: &'static str,
    key_variables: &'static [&'static str],
    model: &'static str,
}

const ANTHROPIC: Vendor = Vendor {
    url: "https://api.anthropic.com",
    url_variable: "ANTHROPIC_BASE_URL",
    key_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    model: config::ANTHROPIC_MODEL,
};

const OPENAI: Vendor = Vendor {
    url: "https://api.openai.com/v1",
    url_variable: "OPENAI_BASE_URL",
    key_variables: &["OPENAI_API_KEY"],
    model: config::OPENAI_MODEL,
};

fn vendor_of(provider: Provider) -> Vendor {
    match provider {
        Provider::Anthropic => ANTHROPIC,
        Provider::OpenAi | Provider::OpenAiResponses => OPENAI,
    }
}

/// Whether a variable is one of those that hold a model's key.
pub fn is_key_variable(name: &str) -> bool {
    let is_standard = |vendor: Vendor| vendor.key_variables.contains(&name);
    is_standard(ANTHROPIC) || is_standard(OPENAI) || name.starts_with(&variable("AGENT_API_KEY_"))
}

impl Endpoint {
    pub fn of(config: &Config, role: &str) -> Result<Self> {
        let env = &config.env;
        let own = |setting| role_setting(setting, role);
        let provider = env.choice(&own("AGENT_PROVIDER"), &config::PROVIDERS)?;
        let provider = provider.unwrap_or(config.provider);
        let vendor = vendor_of(provider);

        let address = |name: &str| env.non_empty(name).map(|url| url.trim_end_matches('/'));
        let shared_url = address(vendor.url_variable).unwrap_or(vendor.url);
        let own_url_variable = variable(&own("AGENT_BASE_URL"));
        let (url, url_variable) = match address(&own_url_variable) {
            Some(url) => (url, own_url_variable),
            None => (shared_url, vendor.url_variable.to_owned()),
        };

        // A key goes only to the server that it was set for.
        let mut key_variables = vec![variable(&own("AGENT_API_KEY"))];
        if url == shared_url {
            if vendor.url == vendor_of(config.provider).url {
                key_variables.push(variable("AGENT_API_KEY_DEFAULT"));
            }
            key_variables.extend(vendor.key_variables.iter().map(ToString::to_string));
        }
        let key = first_key(config, &key_variables)?;
        let needs_key = url == vendor.url && key.is_none();

        let model = env.text(&own("AGENT_MODEL"))?;
        let model = model.or(env.text("AGENT_MODEL_DEFAULT")?);
        let efforts = EFFORTS.map(|effort| (effort, effort));
        let effort = env.choice(&own("AGENT_EFFORT"), &efforts)?;
        let effort = effort.or(env.choice("AGENT_EFFORT_DEFAULT", &efforts)?);
        Ok(Self {
            api: match provider {
                Provider::Anthropic => Api::Messages,
                Provider::OpenAi if url != vendor.url => Api::ChatCompletions,
                Provider::OpenAi | Provider::OpenAiResponses => Api::Responses,
            },
            url: url.to_owned(),
            url_variable,
            model: model.unwrap_or_else(|| vendor.model.to_owned()),
            key,
            missing_key: needs_key.then(|| key_variables.join(" or ")),
            effort: effort.map(str::to_owned),
        })
    }
}

fn first_key(config: &Config, variables: &[String]) -> Result<Option<String>> {
    for name in variables {
        if let Some(key) = config.env.non_empty(name) {
            let is_plain = key.bytes().all(|byte| byte.is_ascii_graphic());
            anyhow::ensure!(is_plain, "{name} holds a character that no key has");
            return Ok(Some(key.to_owned()));
        }
    }
    Ok(None)
}
