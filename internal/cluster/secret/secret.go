// Package secret turns the one secret that a coordinator shares with its clients
// into all the keys that they need, so that there is no certificate to manage.
//
// Whoever knows the secret can make the same key pair. Both ends of a connection
// present it, and trust nothing else. The secret itself is never sent.
package secret

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"math/big"
	"os"
	"strings"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
)

// The bounds of a secret's length. Anybody who can reach a voter sees its public
// key, and could try short secrets against that.
const (
	minLength = 16
	maxLength = 4096
)

// Check reports a secret that is too easily guessed.
func Check(secret string) error {
	if len(secret) < minLength {
		return fmt.Errorf("the secret must have at least %d characters", minLength)
	}
	return nil
}

// Find returns the secret in the named file or, if file is empty, the one that
// the environment gives.
func Find(env launcher.Env, file string) (string, error) {
	if file == "" {
		if secret := strings.TrimSpace(env[launcher.EnvSecret]); secret != "" {
			return secret, Check(secret)
		}
		file = env[launcher.EnvSecretFile]
		if file == "" {
			return "", fmt.Errorf("the coordinator's secret is missing: set %s or %s", launcher.EnvSecretFile, launcher.EnvSecret)
		}
	}
	secret, err := read(file)
	if err != nil {
		return "", fmt.Errorf("the secret in %s: %w", file, err)
	}
	return secret, nil
}

func read(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Mode().Perm()&0o006 != 0 {
		return "", fmt.Errorf("it is open to every user: run chmod 600 %s", path)
	}
	data, err := io.ReadAll(io.LimitReader(file, maxLength+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxLength {
		return "", fmt.Errorf("it is longer than %d bytes", maxLength)
	}
	secret := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	return secret, Check(secret)
}

// Key returns 32 bytes that reveal nothing of the secret, or of the key for
// another purpose.
func Key(secret, purpose string) []byte {
	key, err := hkdf.Key(sha256.New, []byte(secret), []byte("sheaf"), purpose, 32)
	if err != nil {
		panic(err) // only a length can be wrong
	}
	return key
}

// TLS returns the configuration for either end of a connection.
func TLS(secret string) *tls.Config {
	const name = "sheaf"
	key := ed25519.NewKeyFromSeed(Key(secret, "tls"))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), DNSNames: []string{name},
		// It lasts as long as the secret, whatever the hosts' clocks say.
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	// Ed25519 needs no randomness, so every process makes the same bytes.
	der, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	if err != nil {
		panic(err) // the template is constant
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		panic(err)
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return &tls.Config{
		MinVersion: tls.VersionTLS13, ServerName: name,
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key, Leaf: certificate}},
		RootCAs:      trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
		SessionTicketsDisabled: true,
	}
}
