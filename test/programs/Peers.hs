-- A list of 50 records, each of which refers to the next through a variable, in a ring.
module Main (main) where

import Control.Exception (evaluate)
import Control.Monad
import Data.IORef
import Foreign.StablePtr
import System.IO
import System.Mem (performGC)

data Peer = Peer {name :: String, next :: IORef (Maybe Peer)}

newPeer :: Int -> IO Peer
newPeer number = evaluate (length text) >> Peer text <$> newIORef Nothing
  where
    text = "peer" ++ show number
{-# NOINLINE newPeer #-}

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  peers <- mapM newPeer [100 .. 149]
  zipWithM_ (\peer -> writeIORef (next peer) . Just) peers (drop 1 (cycle peers))
  _ <- newStablePtr peers
  performGC
  putStrLn "ready"
  void getLine
