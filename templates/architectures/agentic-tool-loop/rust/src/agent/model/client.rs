//! How this project makes an HTTP client.

use reqwest::{Client, ClientBuilder, Url};

pub fn web_address(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}

/// A client that sends each request once, and only to `url`.
pub fn client_for(url: &Url) -> ClientBuilder {
    // rustls deprecates ring for lacking post-quantum key exchange, but it builds far faster than
    // aws-lc. A provider that the program has installed before this stays in place.
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder()
        .retry(reqwest::retry::never())
        .redirect(reqwest::redirect::Policy::none());
    match url.scheme() {
        // Loading the system's certificates would be most of the start-up time.
        "http" => builder.tls_certs_only([]),
        _ => builder,
    }
}
