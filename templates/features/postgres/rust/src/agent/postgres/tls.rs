//! TLS to the database, with the checks that PostgreSQL's own clients make for each `sslmode`.

use std::sync::Arc;

use anyhow::{Context, Result};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use tokio_postgres_rustls::MakeRustlsConnect;

/// What is checked of the server's certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Nothing,
    Issuer,
    IssuerAndName,
}

/// `roots` names a file of trusted certificates, and `identity` the client's certificate and key.
pub fn connector(
    check: Check,
    roots: Option<&str>,
    identity: Option<(&str, &str)>,
) -> Result<MakeRustlsConnect> {
    // As for the model's client: ring builds fast, and the process's default is the host program's.
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let issuers: Option<Arc<dyn ServerCertVerifier>> = match (check, roots) {
        (Check::Nothing, _) => None,
        (Check::Issuer, None | Some("system")) => {
            anyhow::bail!("name a file in sslrootcert, or use sslmode=verify-full")
        }
        (_, None | Some("system")) => {
            let system = rustls_platform_verifier::Verifier::new(provider.clone());
            Some(Arc::new(system?))
        }
        (_, Some(file)) => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(certificates(file)?);
            let builder = WebPkiServerVerifier::builder_with_provider;
            Some(builder(Arc::new(roots), provider.clone()).build()?)
        }
    };
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier {
            check,
            issuers,
            provider,
        }));
    Ok(MakeRustlsConnect::new(match identity {
        None => builder.with_no_client_auth(),
        Some((certificate, key)) => {
            let key = PrivateKeyDer::from_pem_file(key).context("cannot read sslkey")?;
            builder.with_client_auth_cert(certificates(certificate)?, key)?
        }
    }))
}

fn certificates(file: &str) -> Result<Vec<CertificateDer<'static>>> {
    let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect);
    read.with_context(|| format!("cannot read the certificates in {file}"))
}

#[derive(Debug)]
struct Verifier {
    check: Check,
    issuers: Option<Arc<dyn ServerCertVerifier>>,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(issuers) = &self.issuers else {
            return Ok(ServerCertVerified::assertion());
        };
        match issuers.verify_server_cert(certificate, chain, name, ocsp, now) {
            // The name is checked last, so the issuer is good.
            Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext { .. }))
                if self.check == Check::Issuer =>
            {
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        verify_tls12_signature(message, certificate, signature, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        verify_tls13_signature(message, certificate, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        let algorithms = &self.provider.signature_verification_algorithms;
        algorithms.supported_schemes()
    }
}
