package lab

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
)

// The range lies below the ports that kernels give to outgoing connections,
// so that none of those takes a port while its server starts or restarts.
const (
	firstPort = 20000
	portCount = 12000
	loopback  = "127.0.0.1"
)

// FreePort returns a loopback port that is this lab's until Stop.
func (l *Lab) FreePort() (int, error) {
	for range 200 {
		port := firstPort + rand.IntN(portCount)
		// Holding the UDP port of the same number tells other labs that the TCP port is taken.
		claim, err := net.ListenPacket("udp", address(port))
		if err != nil {
			continue
		}
		release := func() { _ = claim.Close() }
		if canListen(address(port)) != nil {
			release()
			continue
		}
		l.onStop(release)
		return port, nil
	}
	return 0, errors.New("found no free loopback port from 20000 to 31999")
}

// freeAddresses returns count loopback addresses with free ports.
func (l *Lab) freeAddresses(count int) ([]string, error) {
	addresses := make([]string, count)
	for i := range addresses {
		port, err := l.FreePort()
		if err != nil {
			return nil, err
		}
		addresses[i] = address(port)
	}
	return addresses, nil
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

func canListen(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}
