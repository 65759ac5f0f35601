//! Reads the store's URL. No error here repeats it, as it may hold a password.

use std::collections::HashMap;

use anyhow::{Context, Result};
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;
use url::Url;

use super::tls::{self, Check};

const MALFORMED: &str = "its URL is malformed: write postgres://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode any of @ / ? # % in the password";
/// The driver knows none of these, or not all of their values.
const TLS_PARAMETERS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];

#[derive(Clone)]
pub struct Address {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    /// The host and port, for messages.
    pub server: String,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        // Otherwise a part of the password would be taken for the host or the database.
        if let Some((credentials, _)) = text.rsplit_once('@') {
            let credentials = credentials.split_once("://").context(MALFORMED)?.1;
            anyhow::ensure!(!credentials.contains(['@', '/', '?', '#']), MALFORMED);
        }
        let url = Url::parse(text).ok().context(MALFORMED)?;
        let (base, query) = text.split_once('?').unwrap_or((text, ""));
        let is_for_tls = |pair: &&str| TLS_PARAMETERS.iter().any(|it| pair.starts_with(it));
        let others = Vec::from_iter(query.split('&').filter(|pair| !is_for_tls(pair)));
        let config = format!("{base}?{}", others.join("&")).parse();
        let mut config: Config = config.context("its URL cannot be used")?;

        let given: HashMap<_, _> = url.query_pairs().collect();
        let parameter = |name: &str| given.get(name).map(|value| &**value);
        let (mode, check) = match parameter("sslmode").unwrap_or("prefer") {
            "disable" => (SslMode::Disable, Check::Nothing),
            "allow" | "prefer" => (SslMode::Prefer, Check::Nothing),
            "require" if parameter("sslrootcert").is_none() => (SslMode::Require, Check::Nothing),
            "require" | "verify-ca" => (SslMode::Require, Check::Issuer),
            "verify-full" => (SslMode::Require, Check::IssuerAndName),
            _ => anyhow::bail!(
                "sslmode must be disable, allow, prefer, require, verify-ca or verify-full"
            ),
        };
        config.ssl_mode(mode);
        let identity = parameter("sslcert").zip(parameter("sslkey"));
        let (host, port) = (url.host_str().unwrap_or_default(), url.port());
        Ok(Self {
            config,
            tls: tls::connector(check, parameter("sslrootcert"), identity)?,
            server: format!("{host}:{}", port.unwrap_or(5432)),
        })
    }
}
