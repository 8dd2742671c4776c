//! The HTTP clients that inctx makes its requests with.
//!
//! No client follows a redirect, because a redirect would carry a token or a key to an address that nobody named.

mod endpoint;
mod loopback;

use std::time::Duration;

use reqwest::redirect::Policy;

pub use endpoint::Endpoint;
pub use loopback::is_loopback;

/// Starts a client for requests to `address`.
pub fn blocking_client(address: &str) -> reqwest::blocking::ClientBuilder {
    let mut client = reqwest::blocking::Client::builder()
        .redirect(Policy::none())
        .connect_timeout(Duration::from_secs(10));
    // Reading the system's certificates takes longer than a request, and plain HTTP needs none.
    if address.starts_with("http:") {
        client = client.tls_certs_only([]);
    }
    if is_loopback(address) {
        client = client.no_proxy();
    }
    client
}

/// Starts an asynchronous client for requests to any address.
pub fn async_client() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .redirect(Policy::none())
        .connect_timeout(Duration::from_secs(30))
}
