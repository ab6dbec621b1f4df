-- | Leak: blocked threads that pile up. One request in twenty forks a thread to wait for a reply
-- that never comes. The cure is System.Timeout.timeout around the wait.
module Main (main) where

import Control.Concurrent
import Control.Monad (void, when)
import Service

awaitReply :: MVar String -> Request -> IO ()
awaitReply replies request = do
  reply <- takeMVar replies -- the leak
  when (null reply) (print request)

main :: IO ()
main = do
  replies <- newEmptyMVar
  serve
    (\request -> when (request `mod` 20 == 0) (void (forkIO (awaitReply replies request)) >> yield))
    (putMVar replies "closing")
