package transport

import (
	"crypto/cipher"
	"crypto/rand"
	"encoding/hex"
	"errors"

	"github.com/google/uuid"
	"golang.org/x/crypto/chacha20poly1305"

	"github.com/sheaf/sheaf/internal/cluster/secret"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A Bus carries the messages of one coordinator.
type Bus struct {
	secret   string
	prefix   string
	requests string        // the subject on which voters listen
	seal     cipher.AEAD   // only on a site's servers
	unix     *unixListener // only in a voter that has one
}

// New returns the bus of the coordinator that has the secret. site says that it
// runs over a site's NATS servers.
func New(shared string, site bool) *Bus {
	b := &Bus{secret: shared, prefix: "sheaf." + hex.EncodeToString(secret.Key(shared, "subject")[:8])}
	b.requests = b.prefix + ".requests"
	if site {
		b.seal, _ = chacha20poly1305.NewX(secret.Key(shared, "message")) // the key has the right length
	}
	return b
}

func (b *Bus) isSite() bool { return b.seal != nil }

// Inbox returns the subject on which a client gets its replies.
func (b *Bus) Inbox(client uuid.UUID) string { return b.prefix + ".replies." + client.String() }

// Bounces returns the beginning of the subjects on which a server reports that a client,
// whose ID follows, has no subscription.
func (b *Bus) Bounces() string { return b.prefix + ".bounces." }

// Token returns what a voter's own server asks of a client.
func (b *Bus) Token() string { return hex.EncodeToString(secret.Key(b.secret, "token")) }

// pack encodes a message for a subject.
func (b *Bus) pack(subject string, message any) []byte {
	data := wire.Encode(message)
	if b.seal == nil {
		return data
	}
	nonce := make([]byte, b.seal.NonceSize(), b.seal.NonceSize()+len(data)+b.seal.Overhead())
	rand.Read(nonce)
	return b.seal.Seal(nonce, nonce, data, []byte(subject))
}

var errUnsealed = errors.New("the message was not sealed with this secret")

// unpack is the inverse of pack. It is safe on any bytes. A page or a batch refers to them afterwards.
func (b *Bus) unpack(subject string, data []byte, message any) (err error) {
	if b.seal != nil {
		n := b.seal.NonceSize()
		if len(data) < n {
			return errUnsealed
		}
		if data, err = b.seal.Open(nil, data[:n], data[n:], []byte(subject)); err != nil {
			return errUnsealed
		}
	}
	return wire.DecodeInPlace(data, message)
}
