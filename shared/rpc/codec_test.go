package rpc

import (
	"bytes"
	"flag"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// The seed is fixed, unless -rapid.seed gives another.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestTheShortWayAgreesWithProtobuf(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		epoch, data := rapid.Uint64Min(1).Draw(t, "epoch"), rapid.SliceOfN(rapid.Byte(), 1, 300).Draw(t, "data")
		want, _ := proto.Marshal(&mixwellv1.WorkRequest{Message: &mixwellv1.WorkRequest_Block{Block: &mixwellv1.Block{Epoch: epoch, Data: data}}})
		buffer := BlockBuffer()
		*buffer = append(*buffer, data...)
		sent, err := newCodec().Marshal(OutgoingBlock{Epoch: epoch, Data: buffer})
		got := make([]byte, sent.Len())
		if sent.CopyTo(got); err != nil || !bytes.Equal(got, want) || parseBlock(want) == nil {
			t.Fatalf("sent %x, %v; want %x", got, err, want)
		}

		want[rapid.IntRange(0, len(want)-1).Draw(t, "at")] ^= rapid.Byte().Draw(t, "change")
		var in Inbox
		defer in.Free()
		usual := &mixwellv1.WorkRequest{}
		err, usualErr := newCodec().Unmarshal(mem.BufferSlice{mem.SliceBuffer(want)}, &in), proto.Unmarshal(want, usual)
		if (err == nil) != (usualErr == nil) || err == nil && !proto.Equal(in.Request, usual) {
			t.Fatalf("received %v, %v; want %v, %v", in.Request, err, usual, usualErr)
		}
	})
}
