{-# LANGUAGE BangPatterns #-}

-- | A program that never rests, and always holds the same number of Tokens.
--
-- Two jugglers each keep theirs in a Map that only their loop's variable holds, and rebuild it
-- without end. Traders pass theirs through TVars and an MVar, and short threads come and go.
-- It answers lines: "signals" with how many SIGUSR1s it has had, "progress" with a count of rounds,
-- and "stop" with "right" if nothing has been lost.
module Main (main) where

import Control.Concurrent
import Control.Monad
import Data.IORef
import qualified Data.Map.Strict as Map
import GHC.Conc
import System.IO
import System.Posix.Signals

data Token = Token !Int | Void

getTokenValue :: Token -> Int
getTokenValue (Token n) = n
getTokenValue Void = 0
{-# NOINLINE getTokenValue #-}

each :: Int
each = 2000

makeTokens :: Int -> Map.Map Int Token
makeTokens seed = Map.fromList [(i, Token (seed + i)) | i <- [1 .. each]]
{-# NOINLINE makeTokens #-}

exchangeTokens :: IORef Bool -> IORef Int -> Int -> IO Bool
exchangeTokens stopping rounds seed = go (each + 1) (makeTokens seed)
  where
    go !key !tokens = do
      stop <- readIORef stopping
      when (key `mod` 1000 == 0) (atomicModifyIORef' rounds (\n -> (n + 1, ())))
      case Map.minView tokens of
        Just (token, rest) | not stop -> go (key + 1) (Map.insert key token rest)
        _ -> pure (sum (map getTokenValue (Map.elems tokens)) == sum [seed + 1 .. seed + each])

trade :: IORef Bool -> IO Bool
trade stopping = do
  left <- newTVarIO $! makeTokens 7
  right <- newTVarIO Map.empty
  let swap = atomically $ do
        a <- readTVar left
        readTVar right >>= writeTVar left
        writeTVar right a
      go = do
        done <- newEmptyMVar
        replicateM_ 4 (forkIO (replicateM_ 50 swap >> putMVar done ()))
        replicateM_ 4 (takeMVar done)
        readIORef stopping >>= flip unless go
  go
  (== each) . Map.size <$> readTVarIO left

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  stopping <- newIORef False
  rounds <- newIORef 0
  signals <- newIORef (0 :: Int)
  _ <- installHandler sigUSR1 (Catch (atomicModifyIORef' signals (\n -> (n + 1, ())))) Nothing
  results <- forM [exchangeTokens stopping rounds 0, exchangeTokens stopping rounds 1, trade stopping] $ \work -> do
    result <- newEmptyMVar
    result <$ forkIO (work >>= putMVar result)
  let warm = readIORef rounds >>= \n -> when (n < 200) (threadDelay 1000 >> warm)
      serve = do
        line <- getLine
        unless (line == "stop") $
          readIORef (if line == "signals" then signals else rounds) >>= print >> serve
  warm
  putStrLn ("tokens " ++ show (3 * each) ++ "\nready")
  serve
  writeIORef stopping True
  sound <- and <$> mapM takeMVar results
  putStrLn (if sound then "right" else "wrong")
