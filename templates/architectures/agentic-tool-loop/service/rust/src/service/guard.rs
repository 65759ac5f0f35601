//! Who may use the run routes. Runs cost money, so another site's page in a browser may not.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

use crate::routes::ApiError;

/// `None` lets the request in.
pub fn refusal(headers: &HeaderMap, token: Option<&str>) -> Option<Response> {
    let header = |name: &str| Some(headers.get(name)?.to_str().unwrap_or_default());
    let forbidden = |why| Some(ApiError::new(StatusCode::FORBIDDEN, why).into_response());
    let host = header("host").unwrap_or_default();
    if header("origin").is_some_and(|origin| !is_own_page(origin, host)) {
        return forbidden("requests from the pages of other sites are refused");
    }
    match token {
        Some(token) if !header("authorization").is_some_and(|sent| bears(sent, token)) => {
            let why = "the bearer token is missing or wrong";
            let error = ApiError::new(StatusCode::UNAUTHORIZED, why);
            Some(([("www-authenticate", "Bearer")], error).into_response())
        }
        // A page can point a name of its own at 127.0.0.1, but its requests still carry that name.
        None if !is_loopback(host) => {
            forbidden("without a token, the host must be a loopback name")
        }
        _ => None,
    }
}

/// The scheme may differ, as a proxy in front speaks TLS.
fn is_own_page(origin: &str, host: &str) -> bool {
    let site = origin.split_once("://");
    site.is_some_and(|(_, site)| site.eq_ignore_ascii_case(host))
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
