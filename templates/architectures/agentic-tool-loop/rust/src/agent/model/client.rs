//! How this project makes an HTTP client.

use std::sync::Arc;

use anyhow::Result;
use reqwest::{Client, ClientBuilder, Url};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;

pub fn web_address(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}

/// A client that sends each request once, and only to `url`.
pub fn client_for(url: &Url) -> Result<ClientBuilder> {
    // rustls deprecates ring for lacking post-quantum key exchange, but it builds far faster than
    // aws-lc. It is given to this client alone, as the process's default is the host program's.
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let tls = match url.scheme() {
        // Loading the system's certificates would be most of the start-up time.
        "http" => tls.with_root_certificates(RootCertStore::empty()),
        _ => tls.with_platform_verifier()?,
    };
    Ok(Client::builder()
        .tls_backend_preconfigured(tls.with_no_client_auth())
        .retry(reqwest::retry::never())
        .redirect(reqwest::redirect::Policy::none()))
}
