//! Who may use the run routes. Runs cost money, so a web page in the user's browser may not.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use subtle::ConstantTimeEq;

use crate::routes::ApiError;

pub fn admit(headers: &HeaderMap, token: Option<&str>) -> Result<(), ApiError> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let forbidden = |why| Err(ApiError::new(StatusCode::FORBIDDEN, why));
    if headers.contains_key("origin") {
        return forbidden("requests from web pages are refused");
    }
    match token {
        Some(token) if !header("authorization").is_some_and(|sent| bears(sent, token)) => {
            let why = "the bearer token is missing or wrong";
            Err(ApiError::new(StatusCode::UNAUTHORIZED, why))
        }
        // A page can point a name of its own at 127.0.0.1, but its requests still carry that name.
        None if !header("host").is_some_and(is_loopback) => {
            forbidden("without a token, the host must be a loopback name")
        }
        _ => Ok(()),
    }
}

fn bears(authorization: &str, token: &str) -> bool {
    let (scheme, sent) = authorization.split_once(' ').unwrap_or_default();
    scheme.eq_ignore_ascii_case("bearer") && sent.as_bytes().ct_eq(token.as_bytes()).into()
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        let address = name.parse::<IpAddr>();
        name.eq_ignore_ascii_case("localhost") || address.is_ok_and(|it| it.is_loopback())
    })
}
