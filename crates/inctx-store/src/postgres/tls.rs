//! Which certificates a PostgreSQL server may show.

use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::Certificate;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::oid::db::rfc5280::ID_CE_SUBJECT_ALT_NAME;
use x509_cert::der::{Decode, Encode};

use inctx_sqlite::Cause;

#[derive(Debug)]
pub(super) enum Trust {
    /// The connection is encrypted, but nothing shows who is at its other end.
    Anyone,
    Roots {
        issuers: Arc<WebPkiServerVerifier>,
        /// The certificates in `sslrootcert`, one of which may be the server's own.
        pinned: Vec<CertificateDer<'static>>,
    },
}

fn provider() -> Arc<CryptoProvider> {
    Arc::new(crypto::aws_lc_rs::default_provider())
}

fn issuers(certificates: Vec<CertificateDer<'static>>) -> Result<Arc<WebPkiServerVerifier>, Cause> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    Ok(WebPkiServerVerifier::builder_with_provider(roots.into(), provider()).build()?)
}

impl Trust {
    pub(super) fn system() -> Result<Self, Cause> {
        Ok(Self::Roots {
            issuers: issuers(rustls_native_certs::load_native_certs().certs)?,
            pinned: Vec::new(),
        })
    }

    pub(super) fn file(path: &str) -> Result<Self, Cause> {
        let read = || -> Result<Self, Cause> {
            let pinned: Vec<_> = CertificateDer::pem_file_iter(path)?.collect::<Result<_, _>>()?;
            Ok(Self::Roots {
                issuers: issuers(pinned.clone())?,
                pinned,
            })
        };
        read().map_err(|cause| {
            format!("cannot read certificates from the sslrootcert {path}: {cause}").into()
        })
    }
}

fn parsed(certificate: &CertificateDer) -> Result<Certificate, Error> {
    Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding.into())
}

/// Checks a certificate that the user has named. The web's rules would refuse the usual self-signed one, since
/// `openssl req -x509` marks it as an authority's and puts the host only in its common name.
fn check_pinned(
    certificate: &CertificateDer,
    host: &ServerName,
    now: UnixTime,
) -> Result<(), Error> {
    let fields = parsed(certificate)?.tbs_certificate;
    if now.as_secs() < fields.validity.not_before.to_unix_duration().as_secs() {
        return Err(CertificateError::NotValidYet.into());
    }
    if now.as_secs() > fields.validity.not_after.to_unix_duration().as_secs() {
        return Err(CertificateError::Expired.into());
    }
    if fields
        .extensions
        .iter()
        .flatten()
        .any(|extension| extension.extn_id == ID_CE_SUBJECT_ALT_NAME)
    {
        return rustls::client::verify_server_name(
            &ParsedCertificate::try_from(certificate)?,
            host,
        );
    }
    for attribute in fields.subject.0.iter().flat_map(|part| part.0.iter()) {
        if attribute.oid == COMMON_NAME
            && attribute
                .value
                .value()
                .eq_ignore_ascii_case(host.to_str().as_bytes())
        {
            return Ok(());
        }
    }
    Err(CertificateError::NotValidForName.into())
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Self::Roots { issuers, pinned } = self else {
            return Ok(ServerCertVerified::assertion());
        };
        if pinned
            .iter()
            .any(|one| one.as_ref() == certificate.as_ref())
        {
            check_pinned(certificate, host, now)?;
            return Ok(ServerCertVerified::assertion());
        }
        issuers.verify_server_cert(certificate, intermediates, host, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(
            message,
            certificate,
            signature,
            &provider().signature_verification_algorithms,
        )
    }

    /// The key is taken out here because rustls cannot read a version 1 certificate, which `openssl x509 -req` makes.
    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = parsed(certificate)?.tbs_certificate.subject_public_key_info;
        let key = key.to_der().map_err(|_| CertificateError::BadEncoding)?;
        let algorithms = provider().signature_verification_algorithms;
        crypto::verify_tls13_signature_with_raw_key(message, &key.into(), signature, &algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        provider()
            .signature_verification_algorithms
            .supported_schemes()
    }
}

pub(super) fn connector(trust: Trust) -> Result<MakeRustlsConnect, Cause> {
    let config = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(trust))
        .with_no_client_auth();
    Ok(MakeRustlsConnect::new(config))
}
