//! Which addresses are this machine's own.

use std::net::IpAddr;

use reqwest::Url;

/// Whether a request for this address stays on this machine. Such a request must not follow `HTTP_PROXY`: the proxy
/// would see its token, and would look for the server on its own machine.
pub fn is_loopback(address: &str) -> bool {
    let Ok(url) = Url::parse(address) else {
        return false;
    };
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        // A server that is bound to 0.0.0.0 prints that as its address, and it leads to this machine too.
        Ok(ip) => ip.to_canonical().is_loopback() || ip.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

#[cfg(test)]
mod tests {
    use super::is_loopback;

    #[test]
    fn every_spelling_of_loopback_is_known() {
        for host in [
            "127.0.0.1",
            "127.8.0.1",
            "127.1",
            "LocalHost.",
            "a.localhost",
            "[::1]",
            "[::ffff:127.0.0.1]",
            "0.0.0.0",
        ] {
            assert!(is_loopback(&format!("http://{host}:7878/v1")), "{host}");
        }
        for host in [
            "example.com",
            "localhost.example.com",
            "127.0.0.1.example.com",
            "localhost@example.com",
            "10.0.0.1",
        ] {
            assert!(!is_loopback(&format!("https://{host}")), "{host}");
        }
    }
}
