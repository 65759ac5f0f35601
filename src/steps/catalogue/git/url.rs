//! The ways to write where a repository is.

const SHORT_FORMS: [(&str, &str); 3] =
    [("gh:", "https://github.com/"), ("gl:", "https://gitlab.com/"), ("git+", "")];

/// git's own rule: a colon before any slash, unless it follows a drive letter.
pub fn is_remote(address: &str) -> bool {
    address.find([':', '/']).is_some_and(|at| at > 1 && address[at..].starts_with(':'))
}

/// The address as git takes it: `gh:owner/name` is on GitHub.
pub fn in_full(address: &str) -> String {
    let expand = |(short, long): &(&str, &str)| {
        Some(format!("{long}{}", address.strip_prefix(short)?.trim_start_matches('/')))
    };
    let expanded = SHORT_FORMS.iter().find_map(expand).filter(|url| is_remote(url));
    expanded.unwrap_or_else(|| address.to_owned())
}

/// Over HTTP a user name alone is usually a token, so that goes too.
pub fn without_secret(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let authority = rest.split('/').next().unwrap_or(rest);
    let Some((login, _)) = authority.rsplit_once('@') else { return url.to_owned() };
    let after_login = &rest[login.len() + 1..];
    if scheme.contains("http") {
        return format!("{scheme}://{after_login}");
    }
    format!("{scheme}://{}@{after_login}", login.split(':').next().unwrap_or(login))
}

/// Where a submodule's `./` or `../` URL leads from its parent's. `None` for any other URL.
pub fn beside(parent: &str, relative: &str) -> Option<String> {
    if !relative.starts_with("./") && !relative.starts_with("../") {
        return None;
    }
    let mut url = format!("{}/", parent.trim_end_matches('/'));
    // The host stays, so that a login in the parent's URL cannot be sent to another.
    let host_end = match url.split_once("://") {
        Some((scheme, rest)) => scheme.len() + "://".len() + rest.find('/').unwrap_or(0) + 1,
        None => url.find([':', '/']).map_or(0, |at| at + 1),
    };
    for part in relative.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." {
            let above = url.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1);
            url.truncate(above.max(host_end));
        } else {
            url.extend([part, "/"]);
        }
    }
    Some(url.trim_end_matches('/').to_owned())
}
