{-# OPTIONS_GHC -O0 #-}

-- | A full MVar, and an empty one that a thread is waiting on.
module Main (main) where

import Control.Concurrent (forkIO, newEmptyMVar, newMVar, takeMVar, yield)
import Control.Exception (evaluate)
import Control.Monad (unless)
import Example
import GHC.Conc (BlockReason (..), ThreadId, ThreadStatus (..), threadStatus)

untilBlocked :: ThreadId -> IO ()
untilBlocked thread = do
  status <- threadStatus thread
  unless (status == ThreadBlocked BlockedOnMVar) (yield >> untilBlocked thread)

main :: IO ()
main = do
  full <- newMVar =<< evaluate (42 :: Int)
  empty <- newEmptyMVar
  forkIO (takeMVar empty) >>= untilBlocked
  present ["full" =: full, "empty" =: empty]
