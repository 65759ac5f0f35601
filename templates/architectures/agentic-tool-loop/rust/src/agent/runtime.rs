//! The parts, checked and connected. All runs of a program share one of these.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::budget::ledger::{RUN_LIMIT_SETTING, Tariff};
use super::budget::prices::{Price, read_prices};
use super::config::{Config, MEMORY, SharedLimits, variable};
use super::endpoints::Endpoint;
use super::model::{HttpModel, Model};
use super::parts::Parts;
use super::store::Store;
use super::store::sqlite::Sqlite;

pub struct Runtime {
    pub parts: Arc<Parts>,
    pub model: Arc<dyn Model>,
    pub store: Store,
    /// By role.
    pub tariffs: Arc<HashMap<String, Tariff>>,
}

impl Runtime {
    /// Finds every fault of the settings now, before any request.
    pub fn new(parts: Parts, roles: &[String], stand_in: Arc<dyn Model>) -> Result<Arc<Self>> {
        let config = &parts.config;
        let endpoint = |role: &String| Ok((role.clone(), Endpoint::of(config, role)?));
        let endpoints: Vec<_> = roles.iter().map(endpoint).collect::<Result<_>>()?;
        let tariffs = Arc::new(tariffs(config, &endpoints)?);
        parts.tool_sources.iter().try_for_each(|it| it.check())?;
        if let Some(result_type) = &parts.result_type {
            let is_object = result_type.spec.input_schema["type"] == "object";
            anyhow::ensure!(is_object, "the result type must have named fields");
        }
        let model = match &parts.model {
            _ if config.offline => stand_in,
            Some(model) => model.clone(),
            None => Arc::new(HttpModel::new(config, &endpoints)?),
        };
        Ok(Arc::new(Self {
            store: open_store(&parts)?,
            parts: Arc::new(parts),
            model,
            tariffs,
        }))
    }

    pub fn config(&self) -> &Config {
        &self.parts.config
    }
}

pub fn open_store(parts: &Parts) -> Result<Store> {
    if let Some(store) = &parts.store {
        return Ok(store.clone());
    }
    let setting = variable("AGENT_STORE");
    let place = parts.config.store.as_deref().unwrap_or(MEMORY);
    if place == MEMORY {
        let has_limits = parts.config.shared_limits != SharedLimits::default();
        anyhow::ensure!(
            !has_limits,
            "a limit across runs cannot hold in memory: set {setting} to a file"
        );
        return Store::open(Box::new(Sqlite::in_memory()?));
    }
    let database = match place.split_once("://") {
        None => Sqlite::open(Path::new(place)).map(|file| Box::new(file) as _),
        Some((scheme, _)) => match parts.drivers.iter().find(|it| it.0 == scheme) {
            Some((_, connect)) => connect(place),
            None => Err(anyhow::anyhow!(
                "this project has no driver for {scheme}://"
            )),
        },
    };
    // Any part of a URL that is mistyped could be its password.
    let shown = place.split_inclusive("://").next().unwrap_or(place);
    database
        .and_then(Store::open)
        .with_context(|| format!("cannot open the store {shown} ({setting})"))
}

fn tariffs(config: &Config, endpoints: &[(String, Endpoint)]) -> Result<HashMap<String, Tariff>> {
    let prices = read_prices(config.models_file.as_deref())?;
    let limits = config.shared_limits;
    let limits = [
        (config.run_limit, RUN_LIMIT_SETTING),
        (limits.day, "AGENT_DAY_LIMIT_USD"),
        (limits.month, "AGENT_MONTH_LIMIT_USD"),
        (limits.account_day, "AGENT_ACCOUNT_DAY_LIMIT_USD"),
    ];
    let limit = limits.iter().find(|(limit, _)| limit.is_some());
    let mut tariffs = HashMap::new();
    for (role, Endpoint { api, model, .. }) in endpoints {
        let (model, price) = match config.offline {
            true => ("offline", Some(Price::default())),
            false => (model.as_str(), prices.get(model).cloned()),
        };
        if let (None, Some((_, setting))) = (&price, limit) {
            let (limit, file) = (variable(setting), variable("AGENT_MODELS"));
            anyhow::bail!(
                "{limit} is set, but {model} has no price: add it to models.json, or to a file that {file} names"
            );
        }
        let (api, model) = (format!("{api:?}"), model.to_owned());
        tariffs.insert(role.clone(), Tariff { api, model, price });
    }
    Ok(tariffs)
}
