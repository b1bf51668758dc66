//go:build chaos

package chaos

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// valve stops traffic while it is shut. As in a real partition nothing is refused or reset, and
// what was sent in the meantime arrives late.
type valve struct{ shut atomic.Pointer[chan struct{}] }

func (v *valve) close() { v.shut.CompareAndSwap(nil, new(make(chan struct{}))) }

func (v *valve) open() {
	if shut := v.shut.Swap(nil); shut != nil {
		close(*shut)
	}
}

func (v *valve) pass() {
	if shut := v.shut.Load(); shut != nil {
		<-*shut
	}
}

// proxy listens on loopback, and forwards through the valves to what target names at that moment.
// While that is empty, it hangs up.
func proxy(t testing.TB, target func() string, valves ...*valve) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = listener.Close()
		for _, v := range valves {
			v.open()
		}
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go forward(near, target, valves)
		}
	}()
	return listener.Addr().String()
}

func forward(near net.Conn, target func() string, valves []*valve) {
	defer near.Close()
	pass := func() {
		for _, v := range valves {
			v.pass()
		}
	}
	pass()
	far, err := net.Dial("tcp", target())
	if err != nil {
		return
	}
	defer far.Close()
	pump := func(to, from net.Conn) {
		defer to.(*net.TCPConn).CloseWrite() //nolint:errcheck // The other end may have gone.
		for buffer := make([]byte, 32<<10); ; {
			size, readErr := from.Read(buffer)
			pass()
			if _, err := to.Write(buffer[:size]); err != nil || readErr != nil {
				return
			}
		}
	}
	var both sync.WaitGroup
	both.Go(func() { pump(far, near) })
	pump(near, far)
	both.Wait()
}
